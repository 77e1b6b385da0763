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

	"dfsctl/node/disk"
	"dfsctl/wire"
)

const (
	folderName = "metadata"
	headName   = "HEAD"
	copyPrefix = "copy_"
	crcBytes   = 4
)

// folder is the files of a copy on one volume. HEAD names the copy and its length, and is replaced only
// after the pieces are synced. So whatever else a crash leaves there is unfinished, and can go.
type folder struct {
	fs  disk.FS
	dir string
}

func folderOf(fsys disk.FS, volume string) folder {
	return folder{fsys, filepath.Join(volume, folderName)}
}

func (f folder) path(name string) string { return filepath.Join(f.dir, name) }

// head returns nil if there is no copy.
func (f folder) head() (*signed, error) {
	stored, err := disk.ReadFile(f.fs, f.path(headName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	end := len(stored) - crcBytes
	if end < 0 || wire.CRC(0).Update(stored[:end]) != wire.CRC(binary.BigEndian.Uint32(stored[end:])) {
		return nil, wire.Corrupt.Errorf("%s is damaged", f.path(headName))
	}
	return parseHead(stored[:end])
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
	return disk.WriteFile(f.fs, f.path(headName), binary.BigEndian.AppendUint32(slices.Clip(s.raw), uint32(wire.CRC(0).Update(s.raw))))
}

// keepOnly removes all but the copy with this head, which may be nil.
func (f folder) keepOnly(head *signed) error {
	entries, err := f.fs.ReadDir(f.dir) // in order of names, so HEAD goes first
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		name := entry.Name()
		if err != nil || head != nil && (name == headName || name == copyPrefix+head.Copy) {
			continue
		}
		if err = f.fs.Remove(f.path(name)); err == nil && name == headName {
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
