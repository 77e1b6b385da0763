package datanode

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
	"dfsctl/wire/wait"
)

// errAlias means that another reporter serves the same NameNode, under another address.
var errAlias = errors.New("the NameNode is known under another address")

// nameNodes has a reporter for each NameNode that is configured, and for each other one in the roster.
type nameNodes struct {
	configured []*reporter
	running    atomic.Pointer[[]*reporter]
	// changed is signalled when the roster does.
	changed chan struct{}

	mu     sync.Mutex
	roster wire.Roster
	// served gives each NameNode one reporter, because a second registration would end the first.
	served map[wire.NodeName]*reporter
	// active is the reporter of the NameNode in charge, for as long as that answers.
	active *reporter
}

func newNameNodes(n *node) *nameNodes {
	s := &nameNodes{changed: make(chan struct{}, 1), served: map[wire.NodeName]*reporter{}}
	for _, address := range n.config.NameNodes {
		s.configured = append(s.configured, newReporter(n, address))
	}
	s.running.Store(&s.configured)
	return s
}

func (s *nameNodes) reporters() []*reporter { return *s.running.Load() }

// adopt takes a newer roster from any NameNode. Only the active may go back to an older one, as it does after a restore.
func (s *nameNodes) adopt(roster wire.Roster, active bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if roster.Version > s.roster.Version || active && !slices.Equal(roster.Members, s.roster.Members) {
		s.roster = roster
		wait.Signal(s.changed)
	}
}

// serve makes r the reporter of the NameNode name, unless it has another.
func (s *nameNodes) serve(name wire.NodeName, r *reporter) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if other := s.served[name]; other != nil && other != r {
		return errAlias
	}
	s.served[name] = r
	return nil
}

func (s *nameNodes) release(r *reporter) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.served, func(_ wire.NodeName, serving *reporter) bool { return serving == r })
	if s.active == r {
		s.active = nil
	}
}

// heeds notes whether r's NameNode is in charge, and reports whether its settings and roster count. While another
// is in charge they do not: they may be from before a restore, and have higher versions all the same.
func (s *nameNodes) heeds(r *reporter, active bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if active {
		s.active = r
	} else if s.active == r {
		s.active = nil
	}
	return active || s.active == nil
}

// unconfigured lists the addresses of the NameNodes that no configured reporter serves.
func (s *nameNodes) unconfigured() (addresses []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.roster.Members {
		covers := func(r *reporter) bool { return r.endpoint.Address == m.Address || r == s.served[m.Name] }
		if m.Role == wire.RoleNameNode && !slices.ContainsFunc(s.configured, covers) {
			addresses = append(addresses, m.Address)
		}
	}
	return addresses
}

// report keeps every NameNode informed, as they come and go, until ctx ends or a reporter fails.
func (n *node) report(ctx context.Context) error {
	s := n.nameNodes
	tasks, ctx := errgroup.WithContext(ctx)
	for _, r := range s.configured {
		tasks.Go(func() error { return r.run(ctx) })
	}
	for learned := map[*reporter]context.CancelFunc{}; ; {
		select {
		case <-ctx.Done():
			return tasks.Wait()
		case <-s.changed:
		}
		wanted := s.unconfigured()
		for r, stop := range learned {
			if i := slices.Index(wanted, r.endpoint.Address); i >= 0 {
				wanted = slices.Delete(wanted, i, i+1)
			} else {
				stop()
				delete(learned, r)
			}
		}
		// A reporter must hear of changes before it begins its full report.
		running := slices.AppendSeq(slices.Clone(s.configured), maps.Keys(learned))
		for _, address := range wanted {
			running = append(running, newReporter(n, address))
		}
		s.running.Store(&running)
		for _, r := range running[len(running)-len(wanted):] {
			ctx, stop := context.WithCancel(ctx)
			learned[r] = stop
			tasks.Go(func() error {
				if err := r.run(ctx); ctx.Err() == nil {
					return err
				}
				return nil
			})
		}
	}
}

// peersBeyond asks a standby for the other NameNodes, and returns a reporter for each that is not known.
// It fails with errOtherCluster if the volumes are not of the standby's cluster.
func (r *reporter) peersBeyond(ctx context.Context, known []*reporter) (others []*reporter, err error) {
	ctx, cancel := context.WithTimeout(ctx, introduceTimeout)
	defer cancel()
	status, _ := rpc.Invoke(ctx, r.conn, wire.GetMemberStatus, &wire.Empty{}) // it is asked again
	if err := r.checkCluster(status.Cluster); err != nil {
		return nil, err
	}
	for _, address := range status.Roster.NameNodes() {
		if !slices.ContainsFunc(known, func(k *reporter) bool { return k.endpoint.Address == address }) {
			others = append(others, newReporter(r.node, address))
		}
	}
	return others, nil
}
