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

	"dfsctl/cli/internal/perm"
	"dfsctl/wire"
)

// Stdio is the local path that means standard input or output.
const Stdio = "-"

// LocalSource reads from the local disk.
type LocalSource struct {
	Stdin func(context.Context) io.Reader
	// AtRest refuses a file that grows while it is read, too.
	AtRest bool
}

// Stat describes a path that the user named. Only there is a symlink followed, and a pipe read.
func (s LocalSource) Stat(path string) (Entry, error) {
	stream := Entry{path, wire.FileStatus{Size: UnknownSize}}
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
	return Entry{path, LocalStatus(info)}, storable(info)
}

func storable(info fs.FileInfo) error {
	kind := "device"
	switch info.Mode().Type() {
	case 0, fs.ModeDir:
		return nil
	case fs.ModeSymlink:
		kind = "symbolic link"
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
		Name: info.Name(), ID: wire.FileID(raw.Ino), Dir: info.IsDir(), Size: info.Size(), Mode: perm.FromLocal(info.Mode()),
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
			names, err := namesAfter(dir.Path, after, maxNames)
			if err = cmp.Or(LocalError(err), ctx.Err()); err != nil {
				yield(dir, err)
				return
			}
			for _, after = range names {
				if !yield(s.describe(dir.Path, after)) {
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
func namesAfter(dir, after string, limit int) (names []string, err error) {
	folder, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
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

func (s LocalSource) describe(dir, name string) (Entry, error) {
	entry := Entry{JoinLocal(dir, name), wire.FileStatus{Name: name}}
	info, err := os.Lstat(entry.Path)
	if err != nil {
		return entry, LocalError(err)
	}
	entry.FileStatus = LocalStatus(info)
	if err := wire.CheckAbsolutePath("/" + entry.Name); err != nil {
		return entry, err
	}
	return entry, storable(info)
}

// Open returns a reader that fails, rather than ends, if the bytes that it gave have changed meanwhile.
func (s LocalSource) Open(ctx context.Context, entry Entry) (io.ReadCloser, wire.FileStatus, error) {
	switch {
	case entry.Size != UnknownSize:
	case entry.Path == Stdio:
		return io.NopCloser(s.Stdin(ctx)), entry.FileStatus, nil
	default:
		return openPipe(ctx, entry.Path), entry.FileStatus, nil
	}
	// O_NONBLOCK, so that a pipe that has taken the file's place cannot hang the copy.
	file, err := os.OpenFile(entry.Path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, wire.FileStatus{}, LocalError(err)
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errChanged
	}
	if err != nil {
		file.Close()
		return nil, wire.FileStatus{}, err
	}
	return &steadyReader{file: file, before: info, mayGrow: !s.AtRest}, LocalStatus(info), nil
}

// Checksum reads all of file.
func (s LocalSource) Checksum(ctx context.Context, file Entry) (crc wire.CRC, err error) {
	content, _, err := s.Open(ctx, file)
	if err != nil {
		return 0, err
	}
	defer content.Close()
	buffer := wire.NewBuffer(256 << 10)
	defer buffer.Release()
	for ctx.Err() == nil {
		n, err := content.Read(buffer.B)
		if crc = crc.Update(buffer.B[:n]); errors.Is(err, io.EOF) {
			return crc, nil
		} else if err != nil {
			return 0, LocalError(err)
		}
	}
	return 0, ctx.Err()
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
