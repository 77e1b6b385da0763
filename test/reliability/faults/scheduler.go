package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"dfsctl/test/cluster"
	"dfsctl/test/cluster/memnet"
	"dfsctl/wire"
	"dfsctl/wire/client"
	"dfsctl/wire/gate"
)

// patience is how long an operator insists on what must work in the end.
const patience = 10 * time.Minute

// Scheduler carries out a plan.
type Scheduler struct {
	plan    Plan
	cluster *cluster.Cluster
	network *memnet.Network
	// operator is in no partition.
	operator cluster.Client
	clients  []wire.NodeName
	// hosts are the members and then the DataNodes. The last member is the spare, which has yet to join.
	hosts, members, dataNodes []*host
	// changing is held through a change of members.
	changing gate.Mutex
	began    time.Time

	mu       sync.Mutex
	account  []string
	failures []error
	files    map[string][]byte // the scheduler's own
}

// New takes charge of a cluster that was started with the plan's options. clients are those that faults may cut off.
func New(plan Plan, c *cluster.Cluster, clients []wire.NodeName) *Scheduler {
	s := &Scheduler{plan: plan, cluster: c, network: plan.Cluster.Memory, clients: clients, began: time.Now(), files: map[string][]byte{}}
	s.operator = c.Client(func(config *client.Config) { config.Timeout = plan.Timeout })
	d := dice{rand.New(rand.NewPCG(plan.seed, 2))}
	spare := c.NewMember("spare", pick(d, []wire.Role{wire.RoleNameNode, wire.RoleJournalNode, wire.RoleCheckpointNode}))
	for _, n := range c.Nodes() {
		s.hosts = append(s.hosts, newHost(n, d.fork(), plan.syncTime, n != spare))
	}
	s.members, s.dataNodes = s.hosts[:len(c.Members)], s.hosts[len(c.Members):]
	return s
}

// Run returns when every fault has come and been mended, and every node runs.
func (s *Scheduler) Run(ctx context.Context) {
	defer s.operator.Close() // which gives up its block IDs
	var striking sync.WaitGroup
	for _, e := range s.plan.events {
		time.Sleep(e.at - time.Since(s.began))
		striking.Go(func() { e.strike(&fault{s, dice{rand.New(rand.NewPCG(e.seed, 0))}, ctx, e.lasts}) })
	}
	striking.Wait()
	s.note("the faults are over")
}

// Check returns an error if a node has ended without cause, an operator's call never worked, one of the
// scheduler's files is not as it was written, or the DataNodes' copy of the metadata stays behind.
func (s *Scheduler) Check(ctx context.Context) error {
	for _, h := range s.hosts {
		h.excused = false
		s.examine(h)
	}
	s.checkFiles(ctx)
	if s.plan.seed%4 == 1 { // it is dear
		s.checkMetadataCopy(ctx)
	}
	return errors.Join(s.failures...)
}

// String lists what has been done to the cluster.
func (s *Scheduler) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return fmt.Sprintf("%v; time 0 is %s\n%s", s.plan, s.began.Format("15:04:05.000"), strings.Join(s.account, "\n"))
}

func (s *Scheduler) note(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.account = append(s.account, fmt.Sprintf("%9.3fs  %s", time.Since(s.began).Seconds(), fmt.Sprintf(format, args...)))
}

func (s *Scheduler) fail(format string, args ...any) {
	err := fmt.Errorf(format, args...)
	s.note("FAILURE: %v", err)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures = append(s.failures, err)
}

// insist repeats attempt until it succeeds.
func (s *Scheduler) insist(what string, attempt func() error) {
	for began := time.Now(); ; time.Sleep(200*time.Millisecond + time.Since(began)/10) {
		err := attempt()
		if err == nil {
			return
		}
		if time.Since(began) > patience {
			s.fail("could not %s in %v: %w", what, patience, err)
			return
		}
	}
}

// fault is one event under way.
type fault struct {
	*Scheduler
	dice
	ctx   context.Context
	lasts time.Duration
}

// endure notes the fault, and waits for as long as it lasts.
func (f *fault) endure(format string, args ...any) {
	f.note("%s, for %v", fmt.Sprintf(format, args...), f.lasts)
	time.Sleep(f.lasts)
}

// victim is a DataNode half the time, and otherwise most often the active NameNode.
func (f *fault) victim() *host {
	if f.oneIn(2) {
		return pick(f.dice, f.dataNodes)
	}
	return f.member()
}

func (f *fault) member() *host {
	if f.oneIn(3) {
		return pick(f.dice, f.members[:len(f.members)-f.IntN(2)])
	}
	return f.active()
}

// active asks the NameNodes in turn. If none says that it is the active, it returns any member.
func (f *fault) active() *host {
	fallback := pick(f.dice, f.members[:len(f.members)-1])
	for _, h := range f.members {
		if h.Role() != wire.RoleNameNode {
			continue
		}
		ctx, cancel := context.WithTimeout(f.ctx, 50*time.Millisecond)
		status, _ := client.CallNode(ctx, f.operator.Client, wire.Endpoint{Address: h.Address, Role: h.Role()}, wire.GetMemberStatus, &wire.Empty{})
		if cancel(); status.State == wire.MemberActive {
			return h
		}
	}
	return fallback
}

func names(hosts []*host) (all []wire.NodeName) {
	for _, h := range hosts {
		all = append(all, h.Name)
	}
	return all
}

// parties are all that the network joins, but for the operator.
func (s *Scheduler) parties() []wire.NodeName { return slices.Concat(names(s.hosts), s.clients) }
