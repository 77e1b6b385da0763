package tui

import (
	"context"
	"path"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"dfsctl/wire"
)

func (f *fake) Resolve(ctx context.Context, name string) (string, error) {
	status, err := f.Lstat(ctx, name)
	if !status.IsLink() {
		return name, err
	}
	return path.Join(path.Dir(name), status.Target), err
}

func (f *fake) StatACL(ctx context.Context, name string) (wire.FileStatus, wire.ACL, error) {
	status, err := f.Lstat(ctx, name)
	acl, _ := wire.ParseACL("user::rw-,user:bob:rwx,group::r--,mask::r--,other::r--")
	return status, acl, err
}

func (f *fake) Xattrs(context.Context, string) (wire.Xattrs, error) {
	return wire.Xattrs{{Name: "user.origin", Value: []byte("census")}, {Name: "user.raw", Value: []byte("\x1b[2J")}}, nil
}

func linkedCluster() *fake {
	f := healthy()
	plan := entry(20, "plan", 1<<20)
	plan.HasACL, plan.HasXattrs = true, true
	link := func(id wire.FileID, name, target string) wire.FileStatus {
		status := entry(id, name, int64(len(target)))
		status.Target = target
		return status
	}
	f.dirs = map[string][]wire.FileStatus{
		"/":     {link(21, "a", "team"), link(22, "b", "team/plan"), link(23, "c", hostile), entry(24, "team", 0)},
		"/team": {plan},
	}
	return f
}

func TestLinksAreShownAndFollowedOnRequest(t *testing.T) {
	sit(t, linkedCluster, Options{Screen: Files}, func(s *session) {
		s.press("s")
		s.sees("a -> team", `c -> a\x1b]0;pwned`)
		s.press("kkk")
		s.sees("follow")
		s.press("Enter")
		s.sees("du -h /team", "plan")
		s.press("Esc kkk j Enter")
		s.sees("/team/plan", "0644+")
		s.press("Esc Esc kkk jj Enter")
		s.sees("c cannot be followed")
		s.press("kkk X")
		s.sees("Delete the link /a, and leave team as it is?")
		s.press("a Enter")
		s.changed("delete /a {Recursive:false SkipTrash:false Only:21 If:<nil>}")
	})
}

func TestTheACLAndAttributesAreShown(t *testing.T) {
	sit(t, linkedCluster, Options{Screen: Files}, func(s *session) {
		s.wait(time.Second)
		s.press("Enter")
		s.sees("plan +")
		s.send(tea.WindowSizeMsg{Width: 140, Height: 24})
		s.sees("0644+")
		s.press("a")
		s.sees("user:bob:rwx  the mask leaves r--", `user.origin="census"`, "user.raw=0x1b5b324a", "getfacl /team/plan")
	})
}
