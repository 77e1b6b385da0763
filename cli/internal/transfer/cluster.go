package transfer

import (
	"cmp"
	"context"
	"io"
	"iter"
	"slices"
	"strings"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// ClusterSource reads from a cluster.
type ClusterSource struct {
	Client *client.Client
	// Skipped, if set, is told of each unpublished tree that a listing leaves out.
	Skipped func(path string)
}

// List refuses a name that could lead out of the target folder, whatever the NameNode says.
func (s ClusterSource) List(ctx context.Context, dir Entry) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for status, err := range s.Client.List(ctx, dir.Path) {
			entry := Entry{wire.JoinPath(dir.Path, status.Name), status}
			if s.Skipped != nil && s.isUnpublished(ctx, entry) {
				s.Skipped(entry.Path)
				continue
			}
			if err = cmp.Or(err, checkName(status.Name)); err != nil {
				entry = dir
			}
			if !yield(entry, err) {
				return
			}
		}
	}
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

// checkName returns an error unless name, which came from a cluster, names an entry of a directory.
func checkName(name string) error {
	if name == "" || name == "." || name == ".." || strings.Contains(name, "/") {
		return wire.Invalid.Errorf("the NameNode listed the impossible name %q", name)
	}
	return nil
}

// Open reads the file as far as it is committed.
func (s ClusterSource) Open(ctx context.Context, file Entry) (io.ReadCloser, wire.FileStatus, error) {
	reader, err := s.Client.Open(ctx, file.Path)
	if err != nil {
		return nil, wire.FileStatus{}, err
	}
	return reader, reader.Status(), nil
}

// Checksum moves no content.
func (s ClusterSource) Checksum(ctx context.Context, file Entry) (wire.CRC, error) {
	return s.Client.Checksum(ctx, file.Path)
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

func isLost(block wire.CheckedBlock) bool {
	return block.Fault == wire.FaultMissing || block.Fault == wire.FaultCorrupt
}
