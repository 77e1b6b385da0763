package transfer

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"path"
	"slices"
	"strings"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// ClusterSource reads from a cluster.
type ClusterSource struct {
	Client *client.Client
	Selection
	// Overlaps, if set, tells which paths hold the copy or lie in it, so that no link is followed there.
	Overlaps func(path string) bool
	// Skipped, if set, is told of each unpublished tree that a listing leaves out.
	Skipped func(path string)
}

// List refuses a name that could lead out of the target folder, whatever the NameNode says.
func (s ClusterSource) List(ctx context.Context, dir Entry) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		top, entries, err := s.Client.StatList(following(ctx, &dir), dir.Path)
		if err == nil && (!top.Dir || dir.Depth > 0 && top.ID != dir.ID) { // perhaps by a link, here or above
			err = wire.NotFound.Errorf("the directory was replaced while it was being listed").At(dir.Path)
		}
		if err != nil {
			yield(dir, err)
			return
		}
		for status, err := range entries {
			entry := NewEntry(wire.JoinPath(dir.Path, status.Name), status)
			entry.Depth = dir.Depth + 1
			if s.Skipped != nil && s.isUnpublished(ctx, entry) {
				s.Skipped(entry.Path)
				continue
			}
			if err = cmp.Or(err, CheckName(status.Name)); err != nil {
				entry = dir
			} else if entry, err = s.follow(ctx, entry); err == nil {
				entry, err = s.Admit(&dir, entry)
			}
			if !yield(entry, err) {
				return
			}
		}
	}
}

// following returns the context for calls about entry. A link that has taken its place since it was listed is not followed.
func following(ctx context.Context, entry *Entry) context.Context {
	if entry.Depth == 0 {
		return ctx
	}
	return client.NoFollowLast(ctx)
}

// follow returns what link leads to, if it is a link and those are followed.
func (s ClusterSource) follow(ctx context.Context, link Entry) (Entry, error) {
	if !s.Follow || !link.IsLink() {
		return link, nil
	}
	var status wire.FileStatus
	resolved, err := s.Client.Resolve(ctx, link.Path)
	if err == nil {
		status, err = s.Client.Stat(ctx, resolved)
	}
	switch kind := wire.KindOf(err); {
	case err == nil && status.Dir && s.Overlaps != nil && s.Overlaps(resolved):
		return link, wire.Invalid.Errorf("it leads to %s, which holds the copy or lies in it", resolved)
	case err == nil:
		return NewEntry(resolved, status).inPlaceOf(&link), nil
	case kind == wire.NotFound || kind == wire.NotDirectory || kind == wire.LinkLoop:
		return link, errDeadEnd(&link, err)
	}
	return link, err
}

// Inspect makes a call for the ACL and one for the attributes, if the entry has them.
func (s ClusterSource) Inspect(ctx context.Context, entry Entry) (extras Extras, err error) {
	if entry.HasACL {
		switch now, acl, err := s.Client.StatACL(ctx, entry.Path); {
		case err != nil:
			return extras, err
		case now.ID != entry.ID || now.Mode != entry.Mode:
			return extras, errChanged
		case acl.Extended():
			extras.ACL = acl
		}
	}
	if entry.HasXattrs {
		extras.Xattrs, err = s.Client.Xattrs(ctx, entry.Path)
	}
	return extras, err
}

// isUnpublished reports whether entry is a tree that `put --atomic` is still building in the way of level 1.
// The name alone proves nothing, since anyone may use it.
func (s ClusterSource) isUnpublished(ctx context.Context, entry Entry) bool {
	if !entry.Dir || !client.IsStaging(entry.Name) {
		return false
	}
	anchor, err := s.Client.Stat(ctx, wire.JoinPath(entry.Path, "anchor"))
	_, _, frozen := wire.CutSnapshot(entry.Path) // where no file is open
	return err == nil && !anchor.Dir && anchor.Size == 0 && (anchor.Open || frozen)
}

// CheckName returns an error unless name, which came from a cluster, names an entry of a directory.
func CheckName(name string) error {
	if name == "" || name == "." || name == ".." || strings.Contains(name, "/") {
		return wire.Invalid.Errorf("the NameNode listed the impossible name %q", name)
	}
	return nil
}

// Open reads the file as far as it is committed.
func (s ClusterSource) Open(ctx context.Context, file Entry) (io.ReadCloser, Entry, error) {
	reader, now, err := s.open(ctx, file)
	if err != nil {
		return nil, now, err
	}
	return reader, now, nil
}

func (s ClusterSource) open(ctx context.Context, file Entry) (*client.Reader, Entry, error) {
	reader, err := s.Client.Open(following(ctx, &file), file.Path)
	if err == nil && file.Depth > 0 && reader.Status().ID != file.ID {
		reader.Close()
		reader, err = s.openReplaced(ctx, file)
	}
	if err != nil {
		return nil, file, err
	}
	file.FileStatus = reader.Status()
	if file.Extras, err = s.Inspect(ctx, file); err != nil {
		reader.Close()
		return nil, file, err
	}
	return reader, file, nil
}

// openReplaced opens the file that has taken the place of one that was listed, unless a new link leads to it.
func (s ClusterSource) openReplaced(ctx context.Context, file Entry) (*client.Reader, error) {
	top := file.Path
	for range file.Depth {
		top = path.Dir(top)
	}
	resolved, err := s.Client.Resolve(ctx, top)
	if err != nil {
		return nil, err
	}
	reader, err := s.Client.Open(client.NoFollow(ctx), path.Join(resolved, strings.TrimPrefix(file.Path, top)))
	if errors.Is(err, wire.IsLink) {
		err = errChanged
	}
	return reader, err
}

// Checksum moves no content.
func (s ClusterSource) Checksum(ctx context.Context, file Entry) (wire.CRC, error) {
	return s.Client.Checksum(following(ctx, &file), file.Path)
}

// Damaged returns the paths of the files under top that have a block of which no good replica is known.
func (s ClusterSource) Damaged(ctx context.Context, top string) (map[string]bool, error) {
	damaged := map[string]bool{}
	for request := (wire.CheckTreeRequest{Path: top}); ; {
		page, err := client.Query(ctx, s.Client, wire.CheckTree, &request)
		if err != nil {
			return nil, err
		}
		for _, file := range page.Listed {
			if slices.ContainsFunc(file.Blocks, isLost) {
				damaged[file.Path] = true
			}
		}
		if request.Cursor = page.Cursor; len(page.Cursor) == 0 {
			return damaged, nil
		}
	}
}

// Guarded returns the directories that cannot be deleted: the protected ones, and those under top that have snapshots.
func (s ClusterSource) Guarded(ctx context.Context, top string) (dirs []string, err error) {
	for guard, err := range s.Client.Guards(ctx) {
		if err != nil {
			return nil, err
		} else if guard.Protected {
			dirs = append(dirs, guard.Path)
		}
	}
	for snapshot, err := range s.Client.Snapshots(ctx, top) {
		if err != nil {
			return nil, err
		}
		dirs = append(dirs, snapshot.Dir)
	}
	return dirs, nil
}

func isLost(block wire.CheckedBlock) bool {
	return block.Fault == wire.FaultMissing || block.Fault == wire.FaultCorrupt
}
