package client

import (
	"io"
	"io/fs"

	"dfsctl/wire"
)

// fsFile is a Reader with the manners of an os.File.
type fsFile struct {
	reader *Reader
	name   string
}

func (f *fsFile) checkOpen(op string) error {
	if f.reader.closed.Load() {
		return pathError(op, f.name, errFileClosed)
	}
	return nil
}

func (f *fsFile) Stat() (fs.FileInfo, error) {
	if err := f.checkOpen("stat"); err != nil {
		return nil, err
	}
	return infoOf(f.name, f.reader.status), nil
}

func (f *fsFile) Read(p []byte) (int, error) {
	n, err := f.reader.Read(p)
	return n, pathError("read", f.name, err)
}

func (f *fsFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.reader.ReadAt(p, offset)
	return n, pathError("read", f.name, err)
}

// WriteTo leaves errors as they are, since they may be w's.
func (f *fsFile) WriteTo(w io.Writer) (int64, error) { return f.reader.WriteTo(w) }

func (f *fsFile) Seek(offset int64, whence int) (int64, error) {
	if err := f.checkOpen("seek"); err != nil {
		return 0, err
	}
	position, err := f.reader.Seek(offset, whence)
	return position, pathError("seek", f.name, err)
}

func (f *fsFile) Close() error {
	defer f.reader.Close()
	return f.checkOpen("close")
}

// fsDir is an open directory. It holds one page of entries at a time.
type fsDir struct {
	fs         FS
	name, path string
	status     wire.FileStatus

	page          []fs.DirEntry
	after         string // the last name fetched
	ended, closed bool
}

func (d *fsDir) checkOpen(op string) error {
	if d.closed {
		return pathError(op, d.name, errFileClosed)
	}
	return nil
}

func (d *fsDir) Stat() (fs.FileInfo, error) {
	if err := d.checkOpen("stat"); err != nil {
		return nil, err
	}
	return infoOf(d.name, d.status), nil
}

func (d *fsDir) Read([]byte) (int, error) {
	if err := d.checkOpen("read"); err != nil {
		return 0, err
	}
	return 0, pathError("read", d.name, wire.IsDirectory)
}

func (d *fsDir) ReadDir(n int) (entries []fs.DirEntry, err error) {
	if err := d.checkOpen("readdir"); err != nil {
		return nil, err
	}
	for n <= 0 || len(entries) < n {
		switch {
		case len(d.page) > 0:
			entries, d.page = append(entries, d.page[0]), d.page[1:]
		case !d.ended:
			if err := d.fetch(); err != nil {
				return entries, pathError("readdir", d.name, err)
			}
		case n > 0 && len(entries) == 0:
			return nil, io.EOF
		default:
			return entries, nil
		}
	}
	return entries, nil
}

func (d *fsDir) fetch() error {
	l := lister{client: d.fs.client, request: wire.ListRequest{Path: d.path, After: d.after}}
	if err := l.fetch(d.fs.ctx); err != nil {
		return err
	}
	defer l.page.Release()
	if l.reply.Status.ID != d.status.ID {
		return wire.NotFound.Errorf("the directory was replaced after it was opened")
	}
	d.ended = !l.reply.More
	return wire.ParseListing(l.page.Bytes(), func(entry *wire.FileStatus) bool {
		d.page, d.after = append(d.page, fs.FileInfoToDirEntry(fileInfo{*entry})), entry.Name
		return true
	})
}

func (d *fsDir) Close() error {
	err := d.checkOpen("close")
	d.page, d.closed = nil, true
	return err
}
