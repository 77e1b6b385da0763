package library

import (
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func TestAUsersSessionsAreBounded(t *testing.T) {
	c, _ := start(t, cluster.Options{DataNodes: 1})
	open := func(u user) (wire.SessionReply, error) {
		return client.Query(u.ctx, u.Client.Client, wire.OpenSession, &wire.OpenSessionRequest{})
	}
	as := func(name string, patience time.Duration) user {
		return newUser(t, c, timeout(patience), func(config *client.Config) {
			config.Credentials = c.Credentials(wire.Identity{Name: name, Role: wire.RoleUser})
		})
	}
	ann := as("ann", time.Minute)
	first, err := open(ann)
	check(t, err)
	var opening errgroup.Group
	opening.SetLimit(256)
	for range wire.MaxSessions - 1 {
		opening.Go(func() error { _, err := open(ann); return err })
	}
	check(t, opening.Wait())
	_, err = open(as("ann", time.Second))
	wantError(t, err, wire.Unavailable, "ann has 8192 sessions")
	_, err = open(as("bob", time.Minute))
	check(t, err)
	_, err = client.Query(ann.ctx, ann.Client.Client, wire.CloseSession, &wire.SessionRequest{Session: first.Session})
	check(t, err)
	_, err = open(ann)
	check(t, err)
}
