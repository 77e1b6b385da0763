package client

import (
	"context"
	"crypto/rand"
	"errors"
	"path"
	"strings"

	"dfsctl/wire"
)

const stagingPrefix, stagingSuffix = ".dfsctl-", ".staging"

// IsStaging reports whether name is that of a Stage's hidden directory.
func IsStaging(name string) bool {
	return strings.HasPrefix(name, stagingPrefix) && strings.HasSuffix(name, stagingSuffix)
}

// Stage is a place in which to build a tree that then gets its name in one step. If the client
// vanishes first, the NameNode moves the work to the trash once the lease has lapsed.
type Stage struct {
	client    *Client
	dir, goal string
	anchor    *lease
}

// Stage prepares to publish a tree at goal, whose missing parents it makes. The caller closes it.
func (c *Client) Stage(ctx context.Context, goal string) (*Stage, error) {
	if err := wire.CheckAbsolutePath(goal); err != nil {
		return nil, err
	}
	s := &Stage{client: c, goal: goal, dir: wire.JoinPath(path.Dir(goal), stagingPrefix+rand.Text()[:12]+stagingSuffix)}
	// The anchor outlives ctx: writes that were still under way would make the directory again.
	holding, release := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, release)()
	var err error
	if s.anchor, err = takeLease(holding, c, wire.Create, &wire.CreateRequest{Path: s.anchorPath(), Kind: wire.CreateAnchor}, uploading); err != nil {
		return nil, wire.AsError(err).At(goal)
	}
	return s, nil
}

func (s *Stage) anchorPath() string { return s.dir + "/anchor" }

// Path is where to build the tree. Nothing is there at first.
func (s *Stage) Path() string { return s.dir + "/tree" }

// Publish gives the tree its name, which must be free. All writes to it must have returned.
func (s *Stage) Publish(ctx context.Context) error {
	// Writes make missing parents, so they succeed even after the earlier ones were taken away.
	anchor, err := s.client.Stat(ctx, s.anchorPath())
	if errors.Is(err, wire.NotFound) || err == nil && (anchor.ID != s.anchor.file.ID || !anchor.Open) {
		return wire.LeaseLost.Errorf("its unfinished copy was deleted, or this client was silent for too long; start again").At(s.goal)
	} else if err != nil {
		return err
	}
	return s.client.Rename(ctx, s.Path(), s.goal, RenameOptions{})
}

// Close destroys whatever was not published. It waits only a moment, and leaves the rest to the NameNode.
func (s *Stage) Close() {
	ctx, cancel := context.WithTimeout(s.client.open, closeTimeout)
	defer cancel()
	_, _ = s.client.Delete(ctx, s.dir, DeleteOptions{Recursive: true, SkipTrash: true})
	s.anchor.cancel()
	s.anchor.abandon()
}
