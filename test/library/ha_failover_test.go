package library

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"dfsctl/node/disk"
	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func (u user) wantEqualNamespaces(members int) {
	u.t.Helper()
	reply, err := client.QueryPatiently(u.t.Context(), u.Client.Client, wire.CompareNamespaces, &wire.Empty{})
	check(u.t, err)
	if len(reply.Hashes) != members {
		u.t.Fatalf("got %d hashes, want %d", len(reply.Hashes), members)
	}
	for _, h := range reply.Hashes {
		if h.Hash == "" || h.Hash != reply.Hashes[0].Hash {
			u.t.Fatalf("the namespaces differ at transaction %d: %+v", reply.TxID, reply.Hashes)
		}
	}
}

func awaitClusterProblem(c *cluster.Cluster, code wire.Code, mention string) {
	c.Await("the problem "+string(code), func() bool {
		return slices.ContainsFunc(c.Status().Problems, func(p wire.Problem) bool { return p.Code == code && strings.Contains(p.Message, mention) })
	})
}

func awaitOtherActive(c *cluster.Cluster, old *cluster.Node) {
	c.Await("another NameNode to take over", func() bool { return c.Active() != old })
}

// nearlyFill leaves a node less than its reserve, but room enough for its journal.
func nearlyFill(t *testing.T, n *cluster.Node) {
	file, err := n.Disk.OpenFile("/ballast", os.O_RDWR|os.O_CREATE)
	check(t, err)
	check(t, errors.Join(file.Truncate(100*mib), file.Close()))
	n.Fake().SetCapacity(104 * mib)
}

// Each step fails, or leaves a trace, if it is done twice.
func churn(u user, worker, round int) error {
	ctx, dir := u.t.Context(), fmt.Sprintf("/w%d", worker)
	first, second := fmt.Sprintf("%s/new%d", dir, round), fmt.Sprintf("%s/old%d", dir, round)
	if _, err := u.Put(ctx, first, strings.NewReader("small"), client.CreateOptions{}); err != nil {
		return err
	}
	if err := u.Rename(ctx, first, second, client.RenameOptions{}); err != nil {
		return err
	}
	if _, err := u.Delete(ctx, second, client.DeleteOptions{}); err != nil {
		return err
	}
	log, err := u.Append(ctx, dir+"/log")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(log, round)
	return errors.Join(err, log.Close())
}

func TestKillingTheActiveAgainAndAgainFailsAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]cluster.Options{"three NameNodes": {Standbys: 2}, "two and a JournalNode": {Standbys: 1, JournalNodes: 1}} {
		t.Run(name, func(t *testing.T) {
			options.Policy = func(p *wire.Policy) { p.CheckpointTxns, p.RetainTxns = 100, 0 }
			c, u := start(t, options)
			open, written := u.create("/open"), []byte(nil)
			var stop atomic.Bool
			var rounds [4]atomic.Int64
			var workers sync.WaitGroup
			defer workers.Wait()
			defer stop.Store(true)
			for worker := range rounds {
				u.put(fmt.Sprintf("/w%d/log", worker), nil)
				workers.Go(func() {
					for round := 0; !stop.Load(); round++ {
						if err := churn(u, worker, round); err != nil {
							t.Errorf("worker %d, round %d: %v", worker, round, err)
							return
						}
						rounds[worker].Add(1)
					}
				})
			}
			for range 4 {
				active, before := c.Active(), rounds[0].Load()
				active.Kill()
				more := random(100_000)
				u.sync(open, more)
				written = append(written, more...)
				c.Await("the work to go on", func() bool { return rounds[0].Load() > before+10 || t.Failed() })
				active.Start()
				c.AwaitMembers()
			}
			stop.Store(true)
			workers.Wait()
			u.finish(open, nil)
			u.wantContent("/open", written)
			for worker := range rounds {
				var want []byte
				for round := range rounds[worker].Load() {
					want = fmt.Appendln(want, round)
				}
				u.wantContent(fmt.Sprintf("/w%d/log", worker), want)
				if left := u.stat(fmt.Sprintf("/w%d", worker)).Children; left != 1 {
					t.Errorf("worker %d left %d entries", worker, left)
				}
			}
			u.wantEqualNamespaces(1 + options.Standbys)
			c.Await("health", func() bool { return c.Status().Health == wire.SeverityOK })
		})
	}
}

func TestCallWhoseAnswerDiedWithTheActiveGetsItFromTheNext(t *testing.T) {
	c, u := start(t, cluster.Options{Standbys: 2})
	witness, active := newUser(t, c), c.Active()
	u.put("/a", []byte("x"))
	c.Network.Break(cluster.DropReplies, u.Name, active.Name)
	renamed := make(chan error)
	go func() { renamed <- u.Rename(t.Context(), "/a", "/b", client.RenameOptions{}) }()
	c.Await("the rename", func() bool { _, err := witness.Stat(t.Context(), "/b"); return err == nil })
	active.Kill()
	check(t, <-renamed)
}

func TestFrozenActiveIsLeftFencedAndServesNothingStale(t *testing.T) {
	fenced := filepath.Join(t.TempDir(), "fenced")
	c, u := start(t, cluster.Options{Standbys: 2, FenceCommand: `echo "$DFSCTL_FENCE_NAME $DFSCTL_FENCE_ADDRESS" >> '` + fenced + `'`})
	old := c.Active()
	u.put("/a", []byte("x"))
	var mends []func()
	for _, n := range c.Nodes() {
		mends = append(mends, c.Network.Break(cluster.Freeze, old.Name, n.Name), c.Network.Break(cluster.Freeze, n.Name, old.Name))
	}
	// Patience is an eighth of the timeout, up to 5 s, so only asking the others can end this wait in time.
	fresh := newUser(t, c, timeout(time.Minute))
	c.Network.Break(cluster.Freeze, fresh.Name, old.Name)
	check(t, fresh.Rename(t.Context(), "/a", "/b", client.RenameOptions{}))

	_, err := client.CallNode(t.Context(), u.Client.Client, wire.Endpoint{Address: old.Address, Role: wire.RoleNameNode}, wire.Stat, &wire.PathRequest{Path: "/a"})
	wantError(t, err, wire.NotActive)
	u.wantAbsent("/a")
	c.Await("the fence command", func() bool {
		text, _ := os.ReadFile(fenced)
		return string(text) == fmt.Sprintln(old.Name, old.Address)
	})
	awaitClusterProblem(c, "MEMBER_UNREACHABLE", string(old.Name))
	awaitClusterProblem(c, "QUORUM_AT_RISK", "")
	for _, mend := range mends {
		mend()
	}
	c.AwaitMembers()
	u.wantEqualNamespaces(3)
}

func TestManualFailoverTakesOnlyAFitTarget(t *testing.T) {
	c, u := start(t, cluster.Options{Standbys: 2, JournalNodes: 1})
	failover := func(to wire.NodeName) error {
		_, _, err := u.Failover(t.Context(), wire.FailoverRequest{To: to})
		return err
	}
	wantError(t, failover("jn1"), wire.Busy, "it is a journalnode")
	wantError(t, failover("nn9"), wire.NotFound, "nn9")
	nearlyFill(t, c.Node("nn2"))
	awaitClusterProblem(c, "STANDBY_UNFIT", "nn2 (its disk is low")
	wantError(t, failover("nn2"), wire.Busy, "its disk is low")
	c.Node("nn2").Fake().SetCapacity(1 << 40)
	c.Node("nn3").Kill()
	wantError(t, failover("nn3"), wire.Busy, "nn3 cannot take over")
	c.AwaitMembers()
	check(t, failover(""))
	if active := c.Active().Name; active != "nn2" || len(c.Status().SafeMode) > 0 {
		t.Fatalf("%s is active, with the status %+v", active, c.Status())
	}
}

func TestActiveWithAUselessDiskMakesWay(t *testing.T) {
	t.Parallel()
	t.Run("failed", func(t *testing.T) {
		c, u := start(t, cluster.Options{Standbys: 2})
		old := c.Active()
		old.MayFail = true
		old.Fake().SetHook(func(op disk.Op, _ string) error {
			if op == disk.OpSync {
				return syscall.EIO
			}
			return nil
		})
		u.put("/a", []byte("x"))
		if err := old.Exit(); !errors.Is(err, syscall.EIO) {
			t.Fatalf("it ended with %v", err)
		}
		u.wantContent("/a", []byte("x"))
	})
	t.Run("hung", func(t *testing.T) {
		c, u := start(t, cluster.Options{Standbys: 2})
		old, released := c.Active(), make(chan struct{})
		release := sync.OnceFunc(func() { close(released) })
		defer release()
		old.Fake().SetHook(func(op disk.Op, _ string) error {
			if op == disk.OpSync {
				<-released
			}
			return nil
		})
		u.put("/a", []byte("x"))
		awaitClusterProblem(c, "MEMBER_LAGGING", string(old.Name))
		release()
		u.wantEqualNamespaces(3)
	})
	t.Run("low", func(t *testing.T) {
		c, u := start(t, cluster.Options{Standbys: 2})
		old := c.Active()
		nearlyFill(t, old)
		awaitOtherActive(c, old)
		u.put("/a", []byte("x"))
	})
}

func TestJournalNodeAloneListsTheMembers(t *testing.T) {
	c, _ := start(t, cluster.Options{})
	journalNode := c.AddMember("jn1", wire.RoleJournalNode)
	c.AwaitMembers()
	c.NameNode.Kill()
	group, err := c.Client(func(config *client.Config) { config.NameNodes = []string{journalNode.Address} }).Members(t.Context())
	check(t, err)
	if member, _ := group.Named("jn1"); len(group) != 2 || !member.Answers() {
		t.Fatalf("got %+v", group)
	}
}

func TestWithoutAQuorumCallsFailAndMembersStillAnswer(t *testing.T) {
	c, u := start(t, cluster.Options{Standbys: 2}, timeout(time.Second))
	patient := newUser(t, c)
	patient.put("/a", []byte("x"))
	c.Node("nn2").Kill()
	c.Node("nn3").Kill()
	_, err := u.Stat(t.Context(), "/a")
	wantError(t, err, wire.Unavailable)
	c.Await("the lack of a quorum to be named", func() bool {
		_, err := u.Stat(t.Context(), "/a")
		return strings.Contains(err.Error(), "there is no quorum: nn1 hears from 1 of 3 voters")
	})
	group, err := u.Members(t.Context())
	check(t, err)
	if answering, all := group.Votes(); answering != 1 || all != 3 {
		t.Fatalf("%d of %d voters answer", answering, all)
	}
	c.Node("nn3").Start()
	c.AwaitMembers()
	c.Await("the client to be served again", exists(u, "/a"))
	patient.wantContent("/a", []byte("x"))
}
