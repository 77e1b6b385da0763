package namenode

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"dfsctl/node/load"
	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// loadService answers the calls of `dfsctl top`, and those about caps.
type loadService struct {
	usage       *usage
	allocations *recentAllocations
	namespace   *namespaceStore
	replicas    *replicaManager
	clock       *clock
}

func (s *loadService) serve(rt *router) {
	rpc.Handle(rt.server, wire.SampleLoad, s.usage.meter.Sample)
	handleWalk(rt, wire.NameBlocks, s.nameBlocks)
	handle(rt, wire.SetCap, s.setCap)
	handleLookup(rt, wire.ListCaps, func(q request, ns *namespace.Namespace, _ *wire.Empty) (wire.ListCapsReply, error) {
		if q.user().Role == wire.RoleAdmin {
			return wire.ListCapsReply{Caps: ns.Settings.Caps}, nil
		}
		return wire.ListCapsReply{Caps: wire.Caps{}.With(ns.Settings.Caps.Of(q.user().Name))}, nil
	})
	handle(rt, wire.DrawBandwidth, func(_ request, r *wire.DrawBandwidthRequest) (wire.DrawBandwidthReply, error) {
		return s.usage.caps.Grant(*r), nil
	})
}

func (s *loadService) nameBlocks(q request, r *wire.NameBlocksRequest) (reply wire.NameBlocksReply, err error) {
	if len(r.Blocks) > wire.MaxPage {
		return reply, wire.Invalid.Errorf("up to %d blocks can be named at once", wire.MaxPage)
	}
	view, blocks := s.namespace.freeze(), slices.Clone(r.Blocks)
	for i, id := range blocks {
		if block, _, isFragment := view.FragmentOf(id); isFragment {
			blocks[i] = block
		}
	}
	places, allocated := view.PlacesOf(q.user(), blocks, !r.Directories), s.allocations.pathsOf(q.user(), blocks)
	for _, id := range blocks {
		place := places[id]
		if meant, visible := view.RealPath(q.user(), allocated[id]); visible && strings.HasPrefix(meant, "/") {
			place = namespace.BlockPlace{Dir: cmp.Or(place.Dir, path.Dir(meant)), File: cmp.Or(place.File, meant)}
		}
		if r.Directories {
			place.File = ""
		}
		reply.Paths = append(reply.Paths, load.Shorten(cmp.Or(place.File, place.Dir)))
	}
	return reply, nil
}

func (s *loadService) setCap(q request, r *wire.SetCapRequest) (wire.Cap, error) {
	current := func(ns *namespace.Namespace) wire.Cap { return ns.Settings.Caps.Of(r.User) }
	before := readNamespace(s.namespace, current)
	if _, err := change(q, steering, namespace.SetCap, r); err != nil {
		return wire.Cap{}, err
	}
	after := readNamespace(s.namespace, current)
	if after != before {
		q.note(wire.CodeCapChanged, "the cap on %s went from %s to %s", r.User, describeCap(before), describeCap(after))
		s.hastenDataNodes(q)
	}
	return after, nil
}

func describeCap(c wire.Cap) string {
	var bounds []string
	if c.Calls > 0 {
		bounds = append(bounds, humanize.Comma(c.Calls)+" calls/s")
	}
	if c.Bandwidth > 0 {
		bounds = append(bounds, humanize.IBytes(uint64(c.Bandwidth))+"/s")
	}
	return cmp.Or(strings.Join(bounds, " and "), "none")
}

// hastenDataNodes has the live DataNodes fetch their settings. One that is not reached gets them with its next heartbeat.
func (s *loadService) hastenDataNodes(q request) {
	var nodes []wire.NodeStatus
	s.replicas.read(func(_ *namespace.Namespace, blocks *replicas.Map) {
		nodes = slices.DeleteFunc(blocks.Nodes(s.clock.now()), func(n wire.NodeStatus) bool { return n.State != wire.NodeLive })
	})
	// A deadline would end connections that orders are using.
	ctx, cancel := context.WithCancel(context.WithoutCancel(q.ctx))
	defer cancel()
	defer time.AfterFunc(time.Second, cancel).Stop()
	var calls errgroup.Group
	calls.SetLimit(spreadAtOnce)
	for _, node := range nodes {
		calls.Go(func() error {
			conn, err := q.active.commander.pool.Conn(ctx, node.Endpoint())
			if err == nil {
				_, err = rpc.Invoke(ctx, conn, wire.HeartbeatNow, &wire.Empty{})
			}
			return err
		})
	}
	_ = calls.Wait()
}

// recentAllocations remembers for which paths the latest blocks were meant. The namespace knows nothing
// of a block until it is committed, nor of an upload's name until it is closed.
type recentAllocations struct {
	mu   sync.Mutex
	ring [8192]allocation
	next int
}

type allocation struct {
	first      wire.BlockID
	user, path string
}

func (a *recentAllocations) note(user *wire.Identity, r *wire.AllocateRequest) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.ring[a.next] = allocation{r.Blocks.First, user.Name, load.Shorten(r.Path)}
	a.next = (a.next + 1) % len(a.ring)
}

// pathsOf tells users only what they have said themselves.
func (a *recentAllocations) pathsOf(user *wire.Identity, blocks []wire.BlockID) map[wire.BlockID]string {
	paths := make(map[wire.BlockID]string, len(blocks))
	for _, id := range blocks {
		paths[id] = ""
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for i := range a.ring {
		made := &a.ring[i]
		if _, wanted := paths[made.first]; wanted && (user.Role == wire.RoleAdmin || user.Name == made.user) {
			paths[made.first] = made.path
		}
	}
	return paths
}
