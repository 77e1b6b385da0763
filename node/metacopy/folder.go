package metacopy

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

const (
	folderName    = "metadata"
	headName      = "HEAD"
	copyPrefix    = "copy_"
	earlierPrefix = "EARLIER_"
	crcBytes      = 4
	timeBytes     = 8
)

// folder is the files of a copy on one volume. HEAD names the copy and its length, and is replaced only
// after the pieces are synced. An EARLIER_ file does the same for a superseded copy.
// So whatever else a crash leaves there is unfinished, and can go.
type folder struct {
	fs  disk.FS
	dir string
}

func folderOf(fsys disk.FS, volume string) folder {
	return folder{fsys, filepath.Join(volume, folderName)}
}

func (f folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f folder) readChecked(name string) ([]byte, error) {
	stored, err := disk.ReadFile(f.fs, f.path(name))
	if err != nil {
		return nil, err
	}
	end := len(stored) - crcBytes
	if end < 0 || wire.CRC(0).Update(stored[:end]) != wire.CRC(binary.BigEndian.Uint32(stored[end:])) {
		return nil, wire.Corrupt.Errorf("%s is damaged", f.path(name))
	}
	return stored[:end], nil
}

func (f folder) writeChecked(name string, content []byte) error {
	return disk.WriteFile(f.fs, f.path(name), binary.BigEndian.AppendUint32(slices.Clip(content), uint32(wire.CRC(0).Update(content))))
}

// head returns nil if there is no copy.
func (f folder) head() (*signed, error) {
	raw, err := f.readChecked(headName)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return parseHead(raw)
}

// keep records that the copy with this head is superseded.
func (f folder) keep(head *signed, now time.Time) error {
	return f.writeChecked(earlierPrefix+head.Copy, append(binary.BigEndian.AppendUint64(nil, uint64(now.UnixMilli())), head.raw...))
}

// earlier lists the superseded copies, without their volume. One whose record is damaged counts as none.
func (f folder) earlier() (found []earlier, _ error) {
	entries, err := f.fs.ReadDir(f.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), earlierPrefix) {
			continue
		}
		record, err := f.readChecked(entry.Name())
		if err != nil && !errors.Is(err, wire.Corrupt) {
			return nil, err
		}
		if head, err := parseHead(record[min(timeBytes, len(record)):]); err == nil && entry.Name() == earlierPrefix+head.Copy {
			found = append(found, earlier{stored{last: head}, time.UnixMilli(int64(binary.BigEndian.Uint64(record)))})
		}
	}
	return found, err
}

// write stores a piece, and makes it the head if it ends a batch.
func (f folder) write(s *signed, piece []byte) error {
	flag := os.O_RDWR
	if s.Offset == 0 {
		if err := disk.MkdirAll(f.fs, f.dir); err != nil {
			return err
		}
		flag |= os.O_CREATE | os.O_EXCL
	}
	file, err := f.fs.OpenFile(f.path(copyPrefix+s.Copy), flag)
	if err != nil {
		return err
	}
	if _, err = file.WriteAt(piece, s.Offset); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil && s.Offset == 0 {
		err = f.fs.SyncDir(f.dir)
	}
	if err != nil || s.Whole == nil {
		return err
	}
	return f.writeChecked(headName, s.raw)
}

// keepOnly removes all files but those named.
func (f folder) keepOnly(names []string) error {
	entries, err := f.fs.ReadDir(f.dir) // in order of names, so a head goes before its copy
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		name := entry.Name()
		if err != nil || slices.Contains(names, name) {
			continue
		}
		if err = f.fs.Remove(f.path(name)); err == nil && !strings.HasPrefix(name, copyPrefix) {
			err = f.fs.SyncDir(f.dir)
		}
	}
	return err
}

// read returns some of a copy's bytes, and none at its end.
func (f folder) read(head *signed, offset int64) ([]byte, error) {
	file, err := f.fs.OpenFile(f.path(copyPrefix+head.Copy), os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file, offset, max(min(pieceBytes, head.end()-offset), 0)))
}

// verify reads a copy from the disk itself.
func (f folder) verify(head *signed, proceed func() error) error {
	file, err := f.fs.OpenFile(f.path(copyPrefix+head.Copy), os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	file.Evict(0, head.end())
	return walk(bufio.NewReader(io.NewSectionReader(file, 0, head.end())), head, func(*signed, []byte) error { return proceed() })
}
