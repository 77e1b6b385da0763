package library

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func exists(u user, path string) func() bool {
	return func() bool {
		_, err := u.Stat(u.ctx, path)
		return err == nil
	}
}

func TestChangeWhoseReplyIsLostIsMadeOnce(t *testing.T) {
	t.Parallel()
	for name, restart := range map[string]bool{"reconnect": false, "restart": true} {
		t.Run(name, func(t *testing.T) {
			c, u := start(t, cluster.Options{DataNodes: 1})
			other := newUser(t, c)
			u.put("/from", nil)
			mend := c.Network.Break(cluster.DropReplies, u.Name, c.NameNode.Name)
			renamed := make(chan error)
			go func() { renamed <- u.Rename(u.ctx, "/from", "/to", client.RenameOptions{Overwrite: true}) }()
			c.Await("the rename", exists(other, "/to"))
			other.put("/from", nil)
			if restart {
				c.NameNode.Restart()
			}
			mend()
			c.Network.Isolate(cluster.Cut, u.Name)()
			check(t, <-renamed)
			u.stat("/from")
		})
	}
}

func TestErrorSaysWhetherAChangeMayHaveBeenMade(t *testing.T) {
	c, u := start(t, cluster.Options{DataNodes: 1}, timeout(time.Second))
	check(t, u.Mkdir(u.ctx, "/a", 0o755))
	mend := c.Network.Break(cluster.DropReplies, u.Name, c.NameNode.Name)
	wantError(t, u.Mkdir(u.ctx, "/b", 0o755), wire.NoAnswer, "/b", "may have taken effect")
	mend()
	u.stat("/b")

	c.NameNode.Kill()
	_, err := u.Stat(u.ctx, "/a")
	wantError(t, err, wire.Unavailable, "/a", c.NameNode.Address, "refused")
	wantError(t, u.Mkdir(u.ctx, "/c", 0o755), wire.Unavailable, "/c")

	ctx, cancel := context.WithTimeout(u.ctx, 20*time.Millisecond)
	defer cancel()
	_, err = newUser(t, c).Stat(ctx, "/a")
	if wantError(t, err, wire.Unavailable, "/a"); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("%v hides its cause", err)
	}
}

func TestSafeModeIsWaitedOut(t *testing.T) {
	c, u := start(t, cluster.Options{DataNodes: 1})
	setSafeMode := func(on bool) {
		_, err := client.Change(u.ctx, u.Client.Client, wire.SetSafeMode, &wire.SetSafeModeRequest{On: on})
		check(t, err)
	}
	setSafeMode(true)
	made := make(chan error)
	go func() { made <- u.Mkdir(u.ctx, "/patient", 0o755) }()
	wantError(t, newUser(t, c, timeout(300*time.Millisecond)).Mkdir(u.ctx, "/hasty", 0o755), wire.SafeMode, "/hasty")
	setSafeMode(false)
	check(t, <-made)
}

func TestSilentNameNodeIsPassedOver(t *testing.T) {
	t.Parallel()
	c := cluster.Start(t, cluster.Options{DataNodes: 1})
	// A DataNode's address, frozen, stands in for a second NameNode.
	silent := c.DataNodes[0]
	u := newUser(t, c, timeout(4*time.Second), func(config *client.Config) { config.NameNodes = []string{silent.Address, c.NameNode.Address} })
	c.Network.Break(cluster.Freeze, u.Name, silent.Name)
	check(t, u.Mkdir(u.ctx, "/d", 0o755))
}

func TestAnotherClustersCredentialsAreRefusedAtOnce(t *testing.T) {
	c, _ := start(t, cluster.Options{DataNodes: 1})
	foreign := cluster.Start(t, cluster.Options{DataNodes: 1}).Credentials(wire.Identity{Name: "ann", Role: wire.RoleUser})
	_, err := newUser(t, c, func(config *client.Config) { config.Credentials = foreign }).Stat(t.Context(), "/")
	wantError(t, err, wire.Unauthenticated)
}

func TestNameNodeRestartsUnderWriters(t *testing.T) {
	c, u := start(t, cluster.Options{})
	data := random(3 * mib)
	w := u.create("/stream")
	u.sync(w, data[:5000])
	_, err := u.Put(u.ctx, "/upload", interruptedBy(data, mib+200*kib, c.NameNode.Restart), client.CreateOptions{})
	check(t, err)
	c.NameNode.Restart()
	u.put("/small", data[:100])
	u.finish(w, data[5000:])
	u.wantContent("/stream", data)
	u.wantContent("/upload", data)
	u.wantContent("/small", data[:100])
}

func shortLeases(soft, hard time.Duration) cluster.Options {
	return cluster.Options{Policy: func(policy *wire.Policy) { policy.LeaseSoft, policy.LeaseHard = soft, hard }}
}

func TestSecondWriterWaitsOnlyForOneThatHasVanished(t *testing.T) {
	c, zombie := start(t, shortLeases(2*time.Second, time.Minute))
	var notices []error
	heir := newUser(t, c, timeout(time.Second), func(config *client.Config) {
		config.Notice = func(reason error) { notices = append(notices, reason) }
	})
	data := random(400 * kib)
	old := zombie.create("/f")
	zombie.sync(old, data[:5000])
	zombie.write(old, random(200*kib))
	_, err := heir.Append(heir.ctx, "/f")
	wantError(t, err, wire.Busy, "/f")

	mend := c.Network.Break(cluster.Cut, zombie.Name, c.NameNode.Name)
	var w *client.Writer
	c.Await("the NameNode to miss the writer", func() bool {
		w, err = heir.Append(heir.ctx, "/f")
		return !errors.Is(err, wire.Busy)
	})
	if check(t, err); len(notices) != 1 || !errors.Is(notices[0], wire.LeaseLapsing) {
		t.Fatalf("got notices %v, want one of the lapsing lease", notices)
	}
	heir.sync(w, data[5000:9000])

	mend()
	_, _ = old.Write(random(300 * kib)) // it may have noticed by now
	wantError(t, old.Close(), wire.LeaseLost, "/f")
	heir.finish(w, data[9000:])
	heir.wantContent("/f", data)
}

func TestExpiredSessionIsReplaced(t *testing.T) {
	c, u := start(t, shortLeases(300*time.Millisecond, time.Second))
	other := newUser(t, c)
	u.put("/before", random(10))
	w := u.create("/f")
	u.sync(w, random(100))
	mend := c.Network.Break(cluster.Cut, u.Name, c.NameNode.Name)
	c.Await("the hard limit", func() bool { return !other.stat("/f").Open })
	mend()
	u.put("/after", random(11))
	u.wantContent("/after", random(11))
	u.write(w, random(5))
	wantError(t, w.Close(), wire.LeaseLost, "/f")
	u.wantContent("/f", random(100))
}

func TestWriterThatIsLeftBehindGivesUpItsFile(t *testing.T) {
	c, u := start(t, cluster.Options{})
	other := newUser(t, c)
	ctx, cancel := context.WithCancel(u.ctx)
	cancelled, err := u.Create(ctx, "/cancelled", client.CreateOptions{})
	check(t, err)
	u.sync(cancelled, random(10))
	cancel()
	c.Await("the file to be given up", func() bool { return !other.stat("/cancelled").Open })

	forgotten := u.create("/forgotten")
	u.sync(forgotten, random(10))
	check(t, u.Close())
	if other.stat("/forgotten").Open {
		t.Fatal("closing the client left its file open")
	}
	_, err = io.WriteString(forgotten, "more")
	wantError(t, err, wire.Failed, "/forgotten", "the client is closed")
}

func TestOpenWhoseReplyIsLostLeavesNoLease(t *testing.T) {
	c, u := start(t, cluster.Options{DataNodes: 1}, timeout(time.Second))
	other := newUser(t, c)
	u.put("/log", []byte("a"))
	bystander := u.create("/bystander")
	mend := c.Network.Break(cluster.DropReplies, u.Name, c.NameNode.Name)
	_, err := u.Append(u.ctx, "/log")
	wantError(t, err, wire.Unavailable, "/log")
	if !other.stat("/log").Open {
		t.Fatal("the NameNode did not get the call")
	}
	mend()
	u.finish(bystander, []byte("unharmed"))
	c.Await("the end of the lease", func() bool { return !other.stat("/log").Open })
	u.finish(u.reopen("/log"), []byte("b"))
	u.wantContent("/log", []byte("ab"))
	u.wantContent("/bystander", []byte("unharmed"))
}
