package tui

import (
	"context"
	"fmt"

	tea "github.com/charmbracelet/bubbletea"

	"dfsctl/tui/draw"
	"dfsctl/tui/text"
	"dfsctl/tui/tone"
	"dfsctl/wire"
)

// modeOf spells a mode, with a + for an ACL.
func modeOf(status *wire.FileStatus) string {
	if status.HasACL {
		return fmt.Sprintf("%04o+", status.Mode)
	}
	return fmt.Sprintf("%04o", status.Mode)
}

// attributes are a file's ACL and extended attributes. Reading the latter takes more permission, and so may fail alone.
type attributes struct {
	status   wire.FileStatus
	acl      wire.ACL
	xattrs   wire.Xattrs
	xattrErr error
}

func (s *filesScreen) showAttributes(name string) tea.Cmd {
	p := &page{title: name, command: []string{"getfacl", name}, fill: func(c *draw.Canvas) { c.Add(tone.Dim.Of("Reading...")) }}
	s.page = p
	return ask(s.ctx, askTimeout, func(ctx context.Context) (a attributes, err error) {
		if a.status, a.acl, err = s.dfs.StatACL(ctx, name); err == nil && a.status.HasXattrs {
			a.xattrs, a.xattrErr = s.dfs.Xattrs(ctx, name)
		}
		return a, err
	}, func(a attributes, err error) tea.Cmd {
		if p.fill = a.draw; err != nil {
			p.fill = func(c *draw.Canvas) { c.Wrap(tone.Span{}, tone.Bad.Of(err.Error()), 0) }
		}
		return nil
	})
}

func (a attributes) draw(c *draw.Canvas) {
	c.Add(tone.Dim.Sprintf("%s:%s  %s", a.status.Owner, a.status.Group, modeOf(&a.status)))
	c.Rule(tone.Dim, tone.Strong.Of("ACL"))
	for _, e := range a.acl {
		if effective := a.acl.Effective(e); effective != e.Access {
			c.Add(tone.Plain.Of(e.String()), tone.Warn.Of("  the mask leaves "+effective.Letters()))
		} else {
			c.Add(tone.Plain.Of(e.String()))
		}
	}
	c.Rule(tone.Dim, tone.Strong.Of("Extended attributes"))
	if a.xattrErr != nil {
		c.Wrap(tone.Span{}, tone.Bad.Of(a.xattrErr.Error()), 0)
	} else if len(a.xattrs) == 0 {
		c.Add(tone.Dim.Of("There are none."))
	}
	for _, x := range a.xattrs {
		encoding := wire.XattrText
		if text.Escape(string(x.Value)) != string(x.Value) {
			encoding = wire.XattrHex
		}
		c.Wrap(tone.Span{}, tone.Plain.Of(x.Name+"="+encoding.Encode(x.Value)), 0)
	}
}
