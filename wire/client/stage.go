package client

import (
	"context"
	"crypto/rand"
	"errors"
	"path"
	"strings"
	"sync"

	"dfsctl/wire"
)

const stagingPrefix, stagingSuffix = ".dfsctl-", ".staging"

// IsStaging reports whether name is that of the directory in which a Stage builds its tree at format level 1.
func IsStaging(name string) bool {
	return strings.HasPrefix(name, stagingPrefix) && strings.HasSuffix(name, stagingSuffix)
}

// Stage is a place in which to build a tree that then gets its name in one step. If the client
// vanishes first, the NameNode moves the work to the trash once the lease has lapsed.
type Stage struct {
	client    *Client
	dir, goal string
	// From level 2 on the stage has no name, and belongs to a session. At level 1 it has an anchor instead.
	session *session
	id      wire.FileID
	closed  sync.Once
	anchor  *lease
}

// Stage prepares to publish a tree at goal, whose missing parents it makes. The caller closes it.
func (c *Client) Stage(ctx context.Context, goal string) (*Stage, error) {
	if err := wire.CheckAbsolutePath(goal); err != nil {
		return nil, err
	}
	level, err := c.Level(ctx)
	if err != nil {
		return nil, at(goal, err)
	} else if level == wire.Level1 {
		return c.stageAtLevel1(ctx, goal)
	}
	stage := &Stage{client: c, goal: goal}
	err = c.inSession(ctx, func(s *session) error {
		request := &wire.OpenStageRequest{Umask: c.config.Umask, Path: goal}
		reply, err := change(ctx, s, wire.OpenStage, request, invisible)
		if err == nil {
			s.hold()
			stage.goal = request.Path // the quota and the group are those of where the links led now
			stage.session, stage.id, stage.dir = s, reply.Stage, wire.PathIn(reply.Stage, "")
		}
		return err
	})
	if err != nil {
		return nil, at(goal, err)
	}
	return stage, nil
}

func (c *Client) stageAtLevel1(ctx context.Context, goal string) (*Stage, error) {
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
func (s *Stage) Path() string { return s.dir + "/" + wire.StagedTree }

// Publish gives the tree its name, which must be free. All writes to it must have returned.
func (s *Stage) Publish(ctx context.Context) error {
	lost := wire.LeaseLost.Errorf("its unfinished copy was deleted, or this client was silent for too long; start again").At(s.goal)
	if s.anchor != nil {
		// Writes make missing parents, so they succeed even after the earlier ones were taken away.
		anchor, err := s.client.Stat(ctx, s.anchorPath())
		if errors.Is(err, wire.NotFound) || err == nil && (anchor.ID != s.anchor.file.ID || !anchor.Open) {
			return lost
		} else if err != nil {
			return err
		}
		return s.client.Rename(ctx, s.Path(), s.goal, RenameOptions{})
	}
	_, err := change(ctx, s.session, wire.Rename, &wire.RenameRequest{From: s.Path(), To: s.goal}, visible)
	if errors.Is(err, wire.SessionExpired) {
		return lost
	}
	return at(s.goal, err)
}

// Close destroys whatever was not published. It waits only a moment, and leaves the rest to the NameNode.
func (s *Stage) Close() {
	s.closed.Do(func() {
		ctx, cancel := context.WithTimeout(s.client.open, closeTimeout)
		defer cancel()
		if s.anchor != nil {
			_, _ = s.client.Delete(ctx, s.dir, DeleteOptions{Recursive: true, SkipTrash: true})
			s.anchor.abandon()
			return
		}
		defer s.session.release()
		if _, err := change(ctx, s.session, wire.CloseStage, &wire.CloseStageRequest{Stage: s.id}, invisible); err != nil {
			s.session.retire() // the stage ends with it
		}
	})
}
