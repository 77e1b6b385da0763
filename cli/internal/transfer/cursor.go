package transfer

import (
	"context"
	"iter"
)

// Cursor steps through a directory, so that several can be read side by side. The zero value is an empty one.
type Cursor struct {
	// Head is the entry at the cursor, and Err what is wrong with it, while More is set.
	Head Entry
	Err  error
	More bool

	dir  string
	next func() (Entry, error, bool)
	stop func()
}

// NewCursor returns a cursor at the first entry of dir. The caller closes it.
func NewCursor(ctx context.Context, source Source, dir Entry) *Cursor {
	return cursorOver(dir.Path, source.List(ctx, dir))
}

func cursorOver(dir string, entries iter.Seq2[Entry, error]) *Cursor {
	c := &Cursor{dir: dir}
	c.next, c.stop = iter.Pull2(entries)
	c.Advance()
	return c
}

// Advance moves to the next entry.
func (c *Cursor) Advance() { c.Head, c.Err, c.More = c.next() }

// Broken reports whether Err is about the directory itself, whose other entries are then unknown.
func (c *Cursor) Broken() bool { return c.Err != nil && c.Head.Path == c.dir }

// Close ends the listing.
func (c *Cursor) Close() {
	if c.stop != nil {
		c.stop()
	}
}
