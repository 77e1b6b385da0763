package library

import (
	"context"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"dfsctl/node/disk"
	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
	"dfsctl/wire/rpc"
)

// askStandby makes one call, and lets no client pass it on.
func askStandby[Request, Reply any](t *testing.T, pool *rpc.Pool, standby *cluster.Node, op wire.Op[Request, Reply], request *Request) (reply Reply, err error) {
	conn, err := pool.Conn(t.Context(), wire.Endpoint{Address: standby.Address, Role: wire.RoleNameNode})
	if err != nil {
		return reply, err
	}
	return rpc.Invoke(t.Context(), conn, op, request)
}

func TestAStandbyAnswersAsTheActiveWouldOrNotAtAll(t *testing.T) {
	c, u := start(t, cluster.Options{Standbys: 1, JournalNodes: 1})
	standby, ann := c.Node("nn2"), newPool(t, person(c, "ann"))
	stat := func(pool *rpc.Pool, path string) (err error) {
		c.Await("the standby to answer", func() bool {
			_, err = askStandby(t, pool, standby, wire.Stat, &wire.PathRequest{Path: path})
			return wire.KindOf(err) != wire.NotActive
		})
		return err
	}
	for i := range 50 {
		check(t, u.Mkdir(u.ctx, fmt.Sprint("/", i), 0o700))
		check(t, stat(ann, fmt.Sprint("/", i)))
	}
	wantError(t, stat(ann, "/0/private"), wire.Denied)
	_, err := askStandby(t, ann, standby, wire.OpenSession, &wire.OpenSessionRequest{})
	wantError(t, err, wire.NotActive)

	u.put("/file", random(kib))
	c.Await("the standby to locate a file", func() bool {
		reply, err := askStandby(t, ann, standby, wire.Locate, &wire.LocateRequest{Path: "/file"})
		return err == nil && len(reply.Blocks[0].Replicas) == 3
	})
	u.putWith("/short", random(kib), client.CreateOptions{Attributes: wire.Attributes{Replication: 4}})
	_, err = askStandby(t, ann, standby, wire.Locate, &wire.LocateRequest{Path: "/short"})
	wantError(t, err, wire.NotActive)

	token, secret, err := u.IssueSigningToken(u.ctx, wire.TokenHolder{User: "bob"}, wire.MaxTokenLife)
	check(t, err)
	gateway := newPool(t, c.Credentials(wire.Identity{Name: "gw1", Role: wire.RoleGateway}))
	gateway.For = &wire.Proof{Secret: secret}
	check(t, stat(gateway, "/"))
	check(t, u.RevokeToken(u.ctx, token.ID))
	_, err = askStandby(t, gateway, standby, wire.Stat, &wire.PathRequest{Path: "/"})
	wantError(t, err, wire.NotActive)

	_, err = client.Change(u.ctx, u.Client.Client, wire.SetCap, &wire.SetCapRequest{User: "ann", Calls: new(int64(1))})
	check(t, err)
	bob := newPool(t, person(c, "bob"))
	check(t, stat(bob, "/"))
	_, err = askStandby(t, ann, standby, wire.Stat, &wire.PathRequest{Path: "/"})
	wantError(t, err, wire.NotActive)

	c.Network.Break(cluster.Cut, "nn1", "nn2") // the edits stop, but it can still ask the active
	check(t, u.Mkdir(u.ctx, "/unseen", 0o755))
	_, err = askStandby(t, bob, standby, wire.Stat, &wire.PathRequest{Path: "/unseen"})
	wantError(t, err, wire.NotActive)
}

func TestTheActiveReadsWithTheGroupsThatAStandbyHasShown(t *testing.T) {
	c, u := start(t, cluster.Options{Standbys: 1, JournalNodes: 1})
	check(t, u.MkdirWith(u.ctx, "/team", client.MkdirOptions{Attributes: wire.Attributes{Group: "dev", Mode: new(wire.Mode(0o750))}}))
	ann := newPool(t, person(c, "ann"))
	look := func(at *cluster.Node) error {
		_, err := askStandby(t, ann, at, wire.Stat, &wire.PathRequest{Path: "/team/none"})
		return err
	}
	active, standby := c.Node("nn1"), c.Node("nn2")
	c.Await("both to keep ann out", func() bool {
		return wire.KindOf(look(active)) == wire.Denied && wire.KindOf(look(standby)) == wire.Denied
	})

	// The others commit without the active's disk, and it applies only what it has synced.
	released := make(chan struct{})
	release := sync.OnceFunc(func() { close(released) })
	var calls sync.WaitGroup
	defer calls.Wait()
	defer release()
	active.Fake().SetHook(func(op disk.Op, _ string) error {
		if op == disk.OpSync {
			<-released
		}
		return nil
	})
	calls.Go(func() {
		if _, err := client.Change(u.ctx, u.Client.Client, wire.ChangeGroup, &wire.ChangeGroupRequest{Group: "dev", Users: []string{"ann"}, Action: wire.GroupAdd}); err != nil {
			t.Error(err)
		}
	})
	c.Await("the standby to let ann in", func() bool { return wire.KindOf(look(standby)) == wire.NotFound })
	calls.Go(func() {
		if err := look(active); wire.KindOf(err) == wire.Denied {
			t.Errorf("after the standby had let her in, the active said: %v", err)
		}
	})
	for range 50 { // meanwhile that call arrives
		_ = look(standby)
	}
}

// countingConn adds up what is sent.
type countingConn struct {
	net.Conn
	sent *atomic.Int64
}

func (c countingConn) Write(p []byte) (int, error) {
	c.sent.Add(1)
	return c.Conn.Write(p)
}

// It is not parallel, because the client must get enough of the CPU to count as busy.
func TestABusyClientTurnsToAStandbyAndAwayFromOneThatFreezes(t *testing.T) {
	c := cluster.Start(t, cluster.Options{Standbys: 1, JournalNodes: 1})
	var toStandby atomic.Int64
	u := newUser(t, c, func(config *client.Config) {
		dial := c.Dialer("reader")
		config.NameNodes = []string{c.NameNode.Address}
		config.Dial = func(ctx context.Context, address string) (net.Conn, error) {
			conn, err := dial(ctx, address)
			if err == nil && address == c.Node("nn2").Address {
				conn = countingConn{conn, &toStandby}
			}
			return conn, err
		}
	})
	c.Await("reads to go to the standby", func() bool {
		before := toStandby.Load()
		for range 100 {
			u.stat("/")
		}
		return toStandby.Load()-before >= 100
	})
	c.Network.Break(cluster.Freeze, "reader", "nn2")
	check(t, u.Mkdir(u.ctx, "/new", 0o755))
	before := toStandby.Load()
	for range 100 {
		u.stat("/new")
	}
	if sent := toStandby.Load() - before; sent > 50 {
		t.Errorf("the frozen standby was sent %d more messages", sent)
	}
}
