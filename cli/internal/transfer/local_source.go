package transfer

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"slices"
	"syscall"

	"dfsctl/wire"
)

// Stdio is the local path that means standard input or output.
const Stdio = "-"

// LocalSource reads from the local disk.
type LocalSource struct {
	Stdin func(context.Context) io.Reader
	// AtRest refuses a file that grows while it is read, too.
	AtRest bool
	Selection
	Origins *Origins
}

// Stat describes a path that the user named. There a symlink is always followed, and a pipe read.
func (s LocalSource) Stat(path string) (Entry, error) {
	stream := NewEntry(path, wire.FileStatus{Size: UnknownSize})
	if path == Stdio || path == "/dev/stdin" {
		stream.Path = Stdio
		return stream, nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return Entry{}, LocalError(err)
	}
	if info.Mode().Type() == fs.ModeNamedPipe {
		return stream, nil
	}
	return describeLocal(path, info, 0)
}

// describeLocal returns the entry at path, which info describes.
func describeLocal(path string, info fs.FileInfo, depth int) (entry Entry, err error) {
	entry = entryOfInfo(info)
	entry.Path, entry.Depth = path, depth
	if info.Mode().Type() == fs.ModeSymlink {
		entry.Size = 0
		entry.Target, err = os.Readlink(path)
		return entry, LocalError(err)
	} else if err := storable(info); err != nil {
		return entry, err
	}
	err = xattrsAt(path, depth == 0).note(&entry.FileStatus)
	return entry, LocalError(err)
}

func entryOfInfo(info fs.FileInfo) Entry {
	raw := info.Sys().(*syscall.Stat_t)
	return Entry{FileStatus: LocalStatus(info), HardLinked: raw.Nlink > 1 && !info.IsDir(), device: uint64(raw.Dev)} //nolint:unconvert // it is shorter on macOS
}

func storable(info fs.FileInfo) error {
	kind := "device"
	switch info.Mode().Type() {
	case 0, fs.ModeDir:
		return nil
	case fs.ModeNamedPipe:
		kind = "named pipe"
	case fs.ModeSocket:
		kind = "socket"
	}
	return wire.Invalid.Errorf("a %s cannot be stored; pack it with tar to keep it", kind)
}

// LocalStatus describes a local file as a cluster would.
func LocalStatus(info fs.FileInfo) wire.FileStatus {
	raw := info.Sys().(*syscall.Stat_t)
	return wire.FileStatus{
		Name: info.Name(), ID: wire.FileID(raw.Ino), Dir: info.IsDir(), Size: info.Size(), Mode: wire.ModeOf(info.Mode()),
		ModTime: wire.TimeOf(info.ModTime()), AccessTime: wire.TimeOf(accessTime(raw)), ChangeTime: wire.TimeOf(changeTime(raw)),
		Owner: userName(raw.Uid), Group: groupName(raw.Gid),
	}
}

// maxNames bounds the names of one directory that are held to sort them.
const maxNames = 1 << 17

// List reads a directory of over maxNames entries once for each so many.
func (s LocalSource) List(ctx context.Context, dir Entry) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for after := ""; ; {
			names, err := namesAfter(&dir, after, maxNames)
			if err = cmp.Or(LocalError(err), ctx.Err()); err != nil {
				yield(dir, err)
				return
			}
			for _, after = range names {
				if !yield(s.describe(&dir, after)) {
					return
				}
			}
			if len(names) < maxNames {
				return
			}
		}
	}
}

// namesAfter returns, in order, the first limit names in dir that sort after the one given.
func namesAfter(dir *Entry, after string, limit int) (names []string, err error) {
	folder, err := openListed(dir, syscall.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	var cutoff string // once set, no name beyond it can be among the first
	for {
		page, err := folder.Readdirnames(1024)
		ended := errors.Is(err, io.EOF)
		if err != nil && !ended {
			return nil, err
		}
		for _, name := range page {
			if name > after && (cutoff == "" || name < cutoff) {
				names = append(names, name)
			}
		}
		if ended || len(names) >= 2*limit {
			slices.Sort(names)
			if names = slices.Compact(names); len(names) >= limit {
				names, cutoff = names[:limit], names[limit-1]
			}
		}
		if ended {
			return names, nil
		}
	}
}

func (s LocalSource) describe(dir *Entry, name string) (Entry, error) {
	path := JoinLocal(dir.Path, name)
	info, err := os.Lstat(path)
	if err != nil {
		return NewEntry(path, wire.FileStatus{Name: name}), LocalError(err)
	}
	entry, err := describeLocal(path, info, dir.Depth+1)
	if err = cmp.Or(wire.CheckAbsolutePath("/"+name), err); err == nil && s.Follow && entry.IsLink() {
		entry, err = followLocal(entry)
	}
	if err != nil {
		return entry, err
	}
	return s.Admit(dir, entry)
}

func followLocal(link Entry) (Entry, error) {
	info, err := os.Stat(link.Path)
	if errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP) {
		return link, errDeadEnd(&link, LocalError(err))
	} else if err != nil {
		return link, LocalError(err)
	}
	entry, err := describeLocal(link.Path, info, 0)
	return entry.inPlaceOf(&link), err
}

// Inspect reads the ACL and the attributes.
func (LocalSource) Inspect(_ context.Context, entry Entry) (Extras, error) {
	if !entry.HasExtras() {
		return Extras{}, nil
	}
	extras, err := xattrsAt(entry.Path, entry.Depth == 0).extras(entry.Mode)
	return extras, LocalError(err)
}

// Open returns a reader that fails, rather than ends, if the bytes that it gave have changed meanwhile.
func (s LocalSource) Open(ctx context.Context, entry Entry) (io.ReadCloser, Entry, error) {
	switch {
	case entry.Size != UnknownSize:
	case entry.Path == Stdio:
		return io.NopCloser(s.Stdin(ctx)), entry, nil
	default:
		return openPipe(ctx, entry.Path), entry, nil
	}
	file, err := openListed(&entry, syscall.O_NONBLOCK) // a pipe that has taken its place must not hang the copy
	if err != nil {
		return nil, entry, LocalError(err)
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errChanged
	} else if err == nil {
		entry.FileStatus = LocalStatus(info)
		entry.Extras, err = xattrsOf(file).extras(entry.Mode)
	}
	if err != nil {
		file.Close()
		return nil, entry, LocalError(err)
	}
	return &steadyReader{file: file, before: info, mayGrow: !s.AtRest}, entry, nil
}

// Checksum reads all of file.
func (s LocalSource) Checksum(ctx context.Context, file Entry) (wire.CRC, error) {
	return ReadChecksum(ctx, s, file)
}

// ReadChecksum returns the checksum of a file whose Source keeps none.
func ReadChecksum(ctx context.Context, s Source, file Entry) (wire.CRC, error) {
	content, _, err := s.Open(ctx, file)
	if err != nil {
		return 0, err
	}
	defer content.Close()
	crc, _, err := checksumOf(ctx, content)
	return crc, err
}

func checksumOf(ctx context.Context, content io.Reader) (crc wire.CRC, length int64, err error) {
	buffer := wire.NewBuffer(256 << 10)
	defer buffer.Release()
	for ctx.Err() == nil {
		n, err := content.Read(buffer.B)
		if crc, length = crc.Update(buffer.B[:n]), length+int64(n); errors.Is(err, io.EOF) {
			return crc, length, nil
		} else if err != nil {
			return 0, 0, LocalError(err)
		}
	}
	return 0, 0, ctx.Err()
}

// openPipe waits for the pipe's writer in the background, because that wait cannot be cancelled.
func openPipe(ctx context.Context, path string) io.ReadCloser {
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(context.Cause(ctx)) })
	go func() {
		pipe, err := os.Open(path)
		if err == nil {
			defer pipe.Close()
			_, err = io.Copy(writer, pipe)
		}
		writer.CloseWithError(errors.Join(LocalError(err), context.Cause(ctx)))
	}()
	return reader
}
