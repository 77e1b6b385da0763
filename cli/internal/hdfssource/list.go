package hdfssource

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/colinmarc/hdfs/v2"

	"dfsctl/cli/internal/transfer"
	"dfsctl/wire"
)

// page is how many entries a NameNode gives at a time, unless dfs.ls.limit is set.
const page = 1000

const maxBeginnings = 10

// List yields the entries of dir in bytewise order.
func (s *Source) List(ctx context.Context, dir transfer.Entry) iter.Seq2[transfer.Entry, error] {
	return func(yield func(transfer.Entry, error) bool) {
		l := listing{pool: s.pool, dir: dir}
		for !l.ended {
			entries, err := l.next(ctx)
			if err != nil {
				yield(dir, err)
				return
			}
			for _, entry := range entries {
				if !yield(s.Admit(&dir, entry)) {
					return
				}
			}
		}
	}
}

// listing puts a directory's entries in order. HDFS compares names as signed bytes, so one that is not ASCII may come too early.
type listing struct {
	pool *pool
	dir  transfer.Entry
	// reader goes on using the connection that opened it, which is safe for calls to the NameNode alone.
	reader *hdfs.FileReader
	opener *connection
	// early are the entries that have come, and that a later one may still sort before.
	early []transfer.Entry
	// last is the name of the last entry that was given out.
	last  string
	ended bool
	// begun counts the times that the listing was started.
	begun int
}

// next reads a page, and returns the entries whose turn has come.
func (l *listing) next(ctx context.Context) ([]transfer.Entry, error) {
	infos, err := l.read(ctx)
	if err != nil {
		return nil, err
	}
	var settled string // nothing before the last ASCII name can still come
	for _, info := range infos {
		name := string(statusOf(info).GetPath())
		if err := transfer.CheckName(name); err != nil {
			return nil, err
		}
		if !strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf }) {
			settled = name
		}
		if name > l.last {
			l.early = append(l.early, entryOf(wire.JoinPath(l.dir.Path, name), info))
		} else if l.begun == 1 {
			return nil, wire.Failed.Errorf("the NameNode listed %q out of order", name)
		}
	}
	if l.ended = len(infos) < page; settled == "" && !l.ended {
		return nil, nil
	}
	slices.SortFunc(l.early, func(a, b transfer.Entry) int { return strings.Compare(a.Name, b.Name) })
	due := slices.IndexFunc(l.early, func(e transfer.Entry) bool { return e.Name > settled })
	if due < 0 || l.ended {
		due = len(l.early)
	}
	entries := l.early[:due]
	if l.early = slices.Clone(l.early[due:]); due > 0 {
		l.last = entries[due-1].Name
	}
	return entries, nil
}

// read begins again if the connection was lost, as the library cannot start in the middle.
func (l *listing) read(ctx context.Context) (infos []fs.FileInfo, err error) {
	err = l.pool.do(ctx, func(c *connection) (err error) {
		if l.reader != nil && l.opener.isUp() {
			if infos, err = l.readPage(); err == nil {
				return nil
			} else if l.begun >= maxBeginnings {
				return wire.Failed.Errorf("its listing broke off %d times", maxBeginnings)
			}
		}
		var now transfer.Entry
		if l.reader, now, err = c.open(l.dir.Path); err == nil && (!now.Dir || now.ID != l.dir.ID) {
			err = wire.NotFound.Errorf("the directory was replaced while it was being listed")
		}
		if l.opener, l.early = c, nil; err != nil {
			return err
		}
		if infos, err = l.readPage(); err == nil {
			l.begun++
		}
		return err
	})
	return infos, err
}

func (l *listing) readPage() ([]fs.FileInfo, error) {
	infos, err := l.reader.Readdir(page)
	if errors.Is(err, io.EOF) && l.opener.isUp() {
		return nil, nil
	}
	return infos, err
}
