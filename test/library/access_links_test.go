package library

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"testing"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

var errNoDetour = errors.New("the request has no path that a link could be part of")

// sendThroughLinks puts links in a request's paths, and then does what a client must.
func (s *scene) sendThroughLinks(ctx context.Context, conn *rpc.Conn, request any, change bool, send func() (any, error)) error {
	uses, detoured := wire.PathsOf(request), false
	for _, use := range uses {
		if !strings.HasPrefix(*use.Path, s.dir) {
			continue
		}
		if path := s.detour(use); path != "" {
			*use.Path, detoured = path, true
		}
	}
	if !detoured {
		return errNoDetour
	}
	if _, err := send(); err == nil {
		s.t.Errorf("the NameNode followed a link in %+v", request)
	} else if !errors.Is(err, wire.IsLink) {
		return err
	}
	for _, use := range uses {
		resolved, err := rpc.Invoke(ctx, conn, wire.ResolveLinks, &wire.ResolveLinksRequest{Path: *use.Path, KeepLast: use.Last == wire.KeepLast, Change: change})
		if err != nil {
			return err
		}
		*use.Path = resolved.Path
	}
	_, err := send()
	return err
}

// publicLink makes a link that everyone can reach.
func (s *scene) publicLink(target string) string {
	request := &wire.SymlinkRequest{Path: "/open/" + s.name(), Target: target}
	annCalls(s, wire.Symlink, request)
	return request.Path
}

// checkRules tries the rules as every user, and counts those that a detour applied to.
func (s *scene) checkRules(what string, rules []rule, callers []*caller) (tried int) {
	for _, r := range rules {
		node := r.nodes(s.Cluster)[0]
		for _, s.caller = range callers {
			if s.caller.who&users == 0 || node.Role != wire.RoleNameNode || r.mayFail {
				continue
			}
			_, err := r.try(s.t.Context(), s, node)
			if errors.Is(err, errNoDetour) {
				break
			}
			refused := err != nil && slices.Contains([]wire.Kind{wire.Denied, r.refusal}, wire.KindOf(err))
			if allowed := r.allowed&s.caller.who != 0; allowed && err != nil || !allowed && !refused {
				s.t.Errorf("%s %s as %s, allowed %v: got %v", r.name, what, s.caller.Name, allowed, err)
			} else if s.caller.who == owner {
				tried++
			}
		}
	}
	return tried
}

func TestALinkOnTheWayGivesEveryCallWhatItsTargetDoes(t *testing.T) {
	s, callers := newScene(t, true)
	toDir := s.publicLink(".." + s.dir)
	s.detour = func(use wire.PathUse) string {
		return toDir + strings.TrimPrefix(*use.Path, s.dir)
	}
	if tried := s.checkRules("through a link", rules, callers); tried < 25 {
		t.Errorf("only %d calls were tried", tried)
	}
}

func TestALinkAtTheEndGivesEveryCallWhatItsTargetDoes(t *testing.T) {
	s, callers := newScene(t, true)
	s.detour = func(use wire.PathUse) string {
		if use.Last == wire.KeepLast {
			return ""
		}
		return s.publicLink(*use.Path)
	}
	if tried := s.checkRules("at a link", rules, callers); tried < 20 {
		t.Errorf("only %d calls were tried", tried)
	}
}

// ownLink makes a link to the scene's file, in its directory.
func (s *scene) ownLink() string {
	request := &wire.SymlinkRequest{Path: s.unused(), Target: path.Base(s.file)}
	annCalls(s, wire.Symlink, request)
	return request.Path
}

func (s *scene) trashedLink() (string, wire.TrashID) {
	path := s.ownLink()
	return path, annCalls(s, wire.Delete, &wire.DeleteRequest{Path: path}).Trash
}

func TestEveryCallOnALinkItself(t *testing.T) {
	s, callers := newScene(t, true)
	s.checkRules("on a link", []rule{
		allow(wire.Stat, readers, func(s *scene, r *wire.PathRequest) { r.Path, r.NoFollow = s.ownLink(), true }),
		allow(wire.Stat, users, func(s *scene, r *wire.PathRequest) { r.Path, r.NoFollow = s.publicLink(s.file), true }),
		allow(wire.Summarize, readers, func(s *scene, r *wire.PathRequest) { r.Path, r.NoFollow = s.ownLink(), true }),
		allow(wire.List, readers, func(s *scene, r *wire.ListRequest) { r.Path, r.NoFollow = s.ownLink(), true }),
		allow(wire.SetAttributes, owners, func(s *scene, r *wire.SetAttributesRequest) {
			r.Path, r.NoFollow, r.ModTime = s.publicLink(s.file), true, new(wire.Time(1))
		}),
		allow(wire.SetAttributes, administrator, func(s *scene, r *wire.SetAttributesRequest) { r.Path, r.NoFollow, r.Owner = s.ownLink(), true, "bob" }),
		allow(wire.Rename, writers, func(s *scene, r *wire.RenameRequest) { r.From, r.To = s.ownLink(), s.unused() }),
		allow(wire.Delete, writers, func(s *scene, r *wire.DeleteRequest) { r.Path = s.ownLink() }),
		allow(wire.Create, writers, func(s *scene, r *wire.CreateRequest) { r.Path, r.Overwrite, r.NoFollow = s.ownLink(), true, true }),
		allow(wire.Symlink, writers, func(s *scene, r *wire.SymlinkRequest) { r.Path, r.Target, r.Overwrite = s.ownLink(), "other", true }),
		allow(wire.List, readers, func(s *scene, r *wire.ListRequest) { r.Path, r.Trash = s.trashedLink() }).refusedAs(wire.NotFound),
		allow(wire.RestoreTrash, owners, func(s *scene, r *wire.RestoreTrashRequest) {
			r.Path, r.ID = s.trashedLink()
			r.To = "/open/" + s.name()
		}).refusedAs(wire.NotFound),
	}, callers)
}

func TestLinksInASnapshotGiveNothingThatWasClosedSince(t *testing.T) {
	s, callers := newScene(t, true)
	inSnapshot := func(path string) string { return s.dir + "/.snapshot/monday" + strings.TrimPrefix(path, s.dir) }
	link := s.ownLink()
	annCalls(s, wire.CreateSnapshot, &wire.SnapshotRequest{Path: s.dir, Name: "monday"})
	annCalls(s, wire.Delete, &wire.DeleteRequest{Path: link})
	reads := func(allowed who) []rule {
		return []rule{
			allow(wire.Stat, readers, ofFile),
			allow(wire.CheckAccess, allowed, func(s *scene, r *wire.CheckAccessRequest) { r.Path, r.Access = s.file, 4 }),
			allow(wire.Locate, allowed, func(s *scene, r *wire.LocateRequest) { r.Path = s.file }),
			allow(wire.Pin, allowed, func(s *scene, r *wire.PinRequest) { r.Path = s.file }),
			allow(wire.GetXattrs, allowed, func(s *scene, r *wire.InspectRequest) { r.Path = s.file }),
		}
	}
	for _, allowed := range []who{readers, owners} {
		for _, path := range []string{inSnapshot(link), s.publicLink(inSnapshot(s.file)), s.publicLink(inSnapshot(link))} {
			if s.detour = func(wire.PathUse) string { return path }; s.checkRules("at "+path, reads(allowed), callers) != len(reads(allowed)) {
				t.Errorf("not every call was tried at %s", path)
			}
		}
		annCalls(s, wire.SetAttributes, &wire.SetAttributesRequest{Path: s.file, Attributes: wire.Attributes{Mode: new(wire.Mode(0o600))}})
	}
}
