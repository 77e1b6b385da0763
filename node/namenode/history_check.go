package namenode

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"dfsctl/node/metacopy"
	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
	"dfsctl/wire/wait"
)

const (
	// askAgainAfter spaces the calls to a DataNode that does not answer. One that starts meanwhile registers.
	askAgainAfter  = time.Second
	getMarkTimeout = 10 * time.Second
	// askAtOnce is how many more DataNodes are called each askAgainAfter. Thousands register sooner than they can be called.
	askAtOnce = 100
	// keepMarkTimeout is how long the start waits for the DataNodes to sync its mark.
	keepMarkTimeout = time.Second
	// failoverPatience is how long a takeover stays unannounced while the members confirm it.
	failoverPatience = 500 * time.Millisecond
	failoverPoll     = 2 * time.Millisecond
	restPerCount     = 4
)

// historyCheck is one term's check that the NameNode's metadata is the newest, and no old copy. Until that is
// confirmed, the NameNode is in safe mode and gives DataNodes no mark, which the newest copy would lack.
type historyCheck struct {
	enroller  *enroller
	commander *commander
	clock     *clock

	began time.Time
	// restored means that the metadata may lack revocations which only the DataNodes have.
	restored bool
	// trusted is set once enough have answered, and confirmed when they have the new mark too.
	trusted, confirmed atomic.Bool
	news               chan struct{}

	mu       sync.Mutex
	answered map[wire.NodeName]bool
	// witnesses are as of the edit witnessesAt. To find them means sorting all DataNodes, and every refusal names them.
	witnesses   *witnesses
	witnessesAt wire.TxID
}

// newHistoryCheck begins a check. Every edit of the earlier terms must have been applied.
func newHistoryCheck(enroller *enroller, commander *commander, clock *clock) *historyCheck {
	c := &historyCheck{
		enroller: enroller, commander: commander, clock: clock,
		began: clock.now(), news: make(chan struct{}, 1), answered: map[wire.NodeName]bool{},
	}
	c.restored = readNamespace(commander.namespace, justRestored)
	return c
}

// justRestored reports whether no check has ended since the last restore.
func justRestored(ns *namespace.Namespace) bool {
	_, known := ns.CopyHolders()
	return !known
}

func (c *historyCheck) waited() time.Duration { return c.clock.now().Sub(c.began) }

// noteAnswer counts a DataNode. The log must have all that follows from what it said.
func (c *historyCheck) noteAnswer(name wire.NodeName) {
	if c.confirmed.Load() {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.answered[name] {
		c.answered[name] = true
		wait.Signal(c.news)
	}
}

func (c *historyCheck) hasAnswered(name wire.NodeName) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.answered[name]
}

// witnessesIn returns the witnesses. Its caller holds c.mu.
func (c *historyCheck) witnessesIn(ns *namespace.Namespace) *witnesses {
	if c.witnesses == nil || c.witnessesAt != ns.LastEdit {
		noted, _ := ns.CopyHolders()
		c.witnesses, c.witnessesAt = new(witnessesAmong(slices.Collect(ns.Nodes()), noted)), ns.LastEdit
	}
	return c.witnesses
}

// confirm ends the check. An operator may force that.
func (c *historyCheck) confirm() {
	c.trusted.Store(true)
	c.confirmed.Store(true)
	c.commander.editor.journal.Confirm(c.commander.editor.term)
}

// run calls announce when calls should be taken, and returns when the check or ctx has ended.
func (c *historyCheck) run(ctx context.Context, announce func()) {
	log, since := c.commander.editor.journal, time.Now()
	announce = sync.OnceFunc(announce)
	defer announce()
	var asking sync.WaitGroup
	defer asking.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	askDataNodes := sync.OnceFunc(func() { asking.Go(func() { c.askAll(ctx) }) })
	for activated := log.Status().Applied; ctx.Err() == nil && !c.confirmed.Load(); {
		if log.ConfirmedByMembers(activated, since) {
			c.confirm()
			return
		}
		counting := time.Now()
		if c.witnessesSuffice() {
			c.trusted.Store(true)
			c.giveMark(ctx)
			c.confirm()
			return
		}
		// A count goes through all DataNodes, so a large cluster cannot afford one for each answer.
		wait.Sleep(ctx, restPerCount*time.Since(counting))
		// After an ordinary failover, the members soon confirm that nothing was lost.
		pause, failover := failoverPoll, log.Confirmed()
		if !failover || time.Since(since) > tickInterval {
			askDataNodes()
		}
		if !failover || time.Since(since) > failoverPatience {
			pause = tickInterval
			announce()
		}
		select {
		case <-ctx.Done():
		case <-c.news:
		case <-time.After(pause):
		}
	}
}

// nodes returns the DataNodes, with the holders first.
func (c *historyCheck) nodes() []wire.Node {
	var holders, others []wire.Node
	c.commander.namespace.read(func(ns *namespace.Namespace) {
		noted, _ := ns.CopyHolders()
		for record := range ns.Nodes() {
			if slices.Contains(noted.Holders, record.Name) {
				holders = append(holders, record.Node)
			} else {
				others = append(others, record.Node)
			}
		}
	})
	return append(holders, others...)
}

func (c *historyCheck) witnessesSuffice() bool {
	return readNamespace(c.commander.namespace, func(ns *namespace.Namespace) bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		return ns.SafeMode.Rollback == nil && c.witnessesIn(ns).suffice(c.answered, c.waited(), ns.Policy())
	})
}

func (c *historyCheck) askAll(ctx context.Context) {
	var asking sync.WaitGroup
	defer asking.Wait()
	asked := 0
	for _, node := range c.nodes() {
		if c.hasAnswered(node.Name) {
			continue
		}
		asking.Go(func() { c.askUntilAnswered(ctx, node) })
		if asked++; asked%askAtOnce == 0 && !wait.Sleep(ctx, askAgainAfter) {
			return
		}
	}
}

func (c *historyCheck) askUntilAnswered(ctx context.Context, node wire.Node) {
	for !c.confirmed.Load() && !c.hasAnswered(node.Name) {
		if c.ask(ctx, node) == nil {
			c.noteAnswer(node.Name)
		} else if !wait.Sleep(ctx, askAgainAfter) {
			return
		}
	}
}

func (c *historyCheck) ask(ctx context.Context, node wire.Node) error {
	ctx, cancel := context.WithTimeout(ctx, getMarkTimeout)
	defer cancel()
	conn, err := c.commander.pool.Conn(ctx, node.Endpoint())
	if err != nil {
		return err
	}
	if conn.PeerBuild().Level < wire.GetMark.Level { // release 0.1 tells its mark only when it registers
		var registered bool
		c.commander.replicas.read(func(_ *namespace.Namespace, blocks *replicas.Map) { _, _, registered = blocks.Registered(node.Name) })
		if !registered {
			return wire.Unregistered.Errorf("%s is not registered", node.Name)
		}
		return c.enroller.enroll(ctx, node.Name)
	}
	reply, payload, err := rpc.Exchange(ctx, conn, wire.GetMark, &wire.Empty{}, nil)
	if err != nil {
		return err
	}
	defer payload.Release()
	if reply.Cluster != c.commander.editor.journal.Cluster() {
		return wire.Incompatible.Errorf("%s belongs to another cluster", node.Name)
	}
	c.enroller.builds.noteVolumes(reply.VolumeLevel)
	c.enroller.revocations.noteRegistration(node.Name, reply.Cluster, slices.Clone(payload.Bytes()))
	return c.enroller.learn(ctx, node.Name, reply.Seen)
}

// giveMark has those that answered sync this term's mark before anything is changed. So a copy of the directory
// from before this start is found out, however soon the NameNode stops. A node that fails gets it with a heartbeat.
func (c *historyCheck) giveMark(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, keepMarkTimeout)
	defer cancel()
	request := readNamespace(c.commander.namespace, func(ns *namespace.Namespace) *wire.KeepMarkRequest {
		return &wire.KeepMarkRequest{Order: c.commander.editor.order(ns), Mark: ns.Mark()}
	})
	var giving sync.WaitGroup
	for _, node := range c.nodes() {
		if !c.hasAnswered(node.Name) {
			continue
		}
		giving.Go(func() {
			if conn, err := c.commander.pool.Conn(ctx, node.Endpoint()); err == nil && conn.PeerBuild().Level >= wire.KeepMark.Level {
				_, _ = rpc.Invoke(ctx, conn, wire.KeepMark, request)
			}
		})
	}
	giving.Wait()
}

// overdue reports whether the wait for the DataNodes is over, although the check is not.
func (c *historyCheck) overdue(ns *namespace.Namespace) bool {
	return c.waited() >= ns.Policy().LateAfter || ns.SafeMode.Rollback != nil
}

// admit refuses the calls that must wait for the check. What monitors and nodes may call shows no file, and never waits.
func (c *historyCheck) admit(who *wire.Identity, callers wire.Callers, readsFiles bool) (err error) {
	if c.confirmed.Load() || callers&(wire.Monitors|wire.DataNodes|wire.Members) != 0 {
		return nil
	}
	c.commander.namespace.read(func(ns *namespace.Namespace) {
		admin := who.Role == wire.RoleAdmin
		admitted := admin && !c.restored && !readsFiles
		if c.overdue(ns) {
			admitted = admin || !c.restored
		}
		if !admitted {
			err = wire.SafeMode.Errorf("the NameNode is in safe mode: %s; see `dfsctl safemode get`", c.reason(ns).Message)
		}
	})
	return err
}

// reason explains the safe mode of a NameNode whose check has not ended.
func (c *historyCheck) reason(ns *namespace.Namespace) wire.SafeModeReason {
	const mostNodes = 10
	c.mu.Lock()
	defer c.mu.Unlock()
	w, answered := c.witnessesIn(ns), c.answered
	silent, silentHolders := silentAmong(w.all, answered), silentAmong(w.holders, answered)
	count := fmt.Sprintf("%d of %d have answered", len(w.all)-len(silent), len(w.all))
	if len(w.holders) > 0 {
		count += fmt.Sprintf(", and %d of the %d that hold its copy", len(w.holders)-len(silentHolders), len(w.holders))
	}
	silent = slices.Concat(silentHolders, slices.DeleteFunc(silent, func(name wire.NodeName) bool { return slices.Contains(silentHolders, name) }))
	served := fmt.Sprintf("it shows no files until more do, or for %v", ns.Policy().LateAfter)
	if c.overdue(ns) {
		if served = "the files that it shows may be out of date"; c.restored {
			served = "since the metadata was restored, it serves only administrators"
		}
	}
	return wire.SafeModeReason{
		Code:    wire.SafeModeUnconfirmed,
		Message: fmt.Sprintf("too few DataNodes have confirmed that its metadata is the newest (%s), and %s", count, served),
		Next: "Start the DataNodes that it waits for, and it ends by itself. If they are gone for good, and the NameNode's " +
			"directory is no old copy, run `dfsctl node forget NAME` for each, or `dfsctl safemode leave`.",
		Nodes: silent[:min(len(silent), mostNodes)],
	}
}

// noteHolders keeps the log's lists of the holders and of the dead up to date.
func (c *historyCheck) noteHolders(copier *metacopy.Copier) housekeepingTask {
	return func(ctx context.Context) (more bool, err error) {
		if !c.confirmed.Load() {
			return false, nil
		}
		settled := copier.Settled(time.Now())
		var request namespace.NoteHoldersRequest
		var due bool
		c.commander.replicas.read(func(ns *namespace.Namespace, blocks *replicas.Map) {
			noted, known := ns.CopyHolders()
			switch {
			case ns.NodeCount() <= metacopy.WantedHolders:
			case settled == nil:
				request = noted
			default:
				request = namespace.NoteHoldersRequest{Holders: settled, Dead: deadNodes(blocks, noted.Dead)}
			}
			due = ns.Level() >= wire.Level2 && (!known || !slices.Equal(noted.Holders, request.Holders) || !slices.Equal(noted.Dead, request.Dead))
		})
		if !due {
			return false, nil
		}
		return false, logOwnEdit(ctx, c.commander.editor, namespace.NoteHolders, &request)
	}
}

// deadNodes includes those that were noted as dead and are still silent, since a NameNode that has just started takes them for late.
func deadNodes(blocks *replicas.Map, noted []wire.NodeName) []wire.NodeName {
	dead := slices.DeleteFunc(blocks.NodesIn(wire.NodeLate), func(name wire.NodeName) bool { return !among(noted, name) })
	dead = append(dead, blocks.NodesIn(wire.NodeDead)...)
	slices.Sort(dead)
	return dead
}
