package client

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

const firstRangeSize = 16

// tooFewCopies begins the error for a block that cannot be written.
const tooFewCopies = "too few DataNodes took the block"

// blockIDs hands out a session's block IDs, each once, from ranges that grow.
type blockIDs struct {
	reserving singleflight.Group

	mu      sync.Mutex
	current *idRange
	// finished are the ranges from which nothing more will be committed. The next Reserve closes them.
	finished []wire.BlockID
}

type idRange struct {
	wire.BlockRange
	ids            *blockIDs
	taken, settled int
}

// settle says that count of the IDs taken from the range are committed, or never will be.
func (r *idRange) settle(count int) {
	r.ids.mu.Lock()
	defer r.ids.mu.Unlock()
	if r.settled += count; count > 0 && r.settled == r.Count {
		r.ids.finished = append(r.ids.finished, r.First)
	}
}

// take returns up to most consecutive IDs, and their range, which is nil if none are left.
func (ids *blockIDs) take(most int) (wire.BlockRange, *idRange) {
	ids.mu.Lock()
	defer ids.mu.Unlock()
	r := ids.current
	if r == nil || r.taken == r.Count {
		return wire.BlockRange{}, nil
	}
	blocks := wire.BlockRange{First: r.First + wire.BlockID(r.taken), Count: min(most, r.Count-r.taken)}
	r.taken += blocks.Count
	return blocks, r
}

// nextRequest returns the request for the next range, or nil if the current one has IDs left.
func (ids *blockIDs) nextRequest() *wire.ReserveRequest {
	ids.mu.Lock()
	defer ids.mu.Unlock()
	request := &wire.ReserveRequest{Count: firstRangeSize, Close: slices.Clone(ids.finished)}
	if r := ids.current; r != nil {
		if r.taken < r.Count {
			return nil
		}
		request.Count = min(4*r.Count, wire.MaxRangeSize)
	}
	return request
}

func (ids *blockIDs) granted(request *wire.ReserveRequest, blocks wire.BlockRange) {
	ids.mu.Lock()
	defer ids.mu.Unlock()
	ids.finished = ids.finished[len(request.Close):]
	ids.current = &idRange{BlockRange: blocks, ids: ids}
}

// takeIDs returns from 1 to most unused IDs. The caller settles them with their range.
func (s *session) takeIDs(ctx context.Context, most int) (wire.BlockRange, *idRange, error) {
	for {
		if blocks, from := s.ids.take(most); from != nil {
			return blocks, from, nil
		}
		if err := shareRun(ctx, &s.ids.reserving, s.reserve); err != nil {
			return wire.BlockRange{}, nil, err
		}
	}
}

func (s *session) reserve() error {
	request := s.ids.nextRequest()
	if request == nil {
		return nil
	}
	blocks, err := change(s.client.open, s, wire.Reserve, request, invisible)
	if err == nil {
		s.ids.granted(request, blocks)
	}
	return err
}

// placementHint is all that a file has to say in where its blocks go.
type placementHint struct {
	path        string
	replication int
	// byRule lets a storage rule choose another replication.
	byRule bool
	prefer []wire.NodeName
}

// allocate asks for targets. It avoids the nodes that have failed, but uses as many of them as it must.
// It avoids those that have lagged only if the block still gets all its replicas.
func (s *session) allocate(ctx context.Context, retry *retrier, hint placementHint, request wire.AllocateRequest) (wire.AllocateReply, error) {
	request.Path, request.Replication, request.Prefer = hint.path, hint.replication, hint.prefer
	request.ByRule = hint.byRule && wire.Level(s.level.Load()) >= wire.Level2
	request.Session, request.Avoid = s.id, retry.excluded(request.Have)
	if slow := s.client.slowToWrite.list(); len(slow) > 0 {
		choosy := request
		choosy.Avoid = slices.Concat(slow, request.Avoid)
		if reply, err := Query(ctx, s.client, wire.Allocate, &choosy); err == nil && len(request.Have)+len(reply.Targets) >= cmp.Or(reply.Replication, request.Replication) {
			return reply, nil
		} else if kind := s.observe(err); err != nil && kind != wire.Unavailable && kind != wire.NoSpace {
			return reply, err
		}
	}
	for {
		reply, err := Query(ctx, s.client, wire.Allocate, &request)
		switch kind := s.observe(err); {
		case kind != wire.Unavailable && kind != wire.NoSpace:
			return reply, err
		case len(request.Avoid) > 0:
			request.Avoid = request.Avoid[1:]
			err = retry.check(ctx, tooFewCopies)
		case kind == wire.NoSpace:
			// The NameNode's earlier refusals add nothing to this one, but what the DataNodes said does.
			if retry.failures = slices.DeleteFunc(retry.failures, func(s nodeFailure) bool { return s.node == wire.Node{} }); len(retry.failures) > 0 {
				err = restate(kind, err, "; before that: "+retry.reasons())
			}
			return reply, err
		default:
			retry.note(wire.Node{}, err)
			err = retry.wait(ctx, tooFewCopies)
			request.Avoid = retry.excluded(request.Have)
		}
		if err != nil {
			return reply, err
		}
	}
}

// blame notes that node has failed what it was asked at the time asked, for this step and for others.
func (retry *retrier) blame(node wire.Node, err error, asked time.Time) {
	retry.note(node, err)
	retry.client.suspects.blame(node.Name, asked)
}

// full lists the DataNodes whose latest failure was for want of room.
func (retry *retrier) full() (names []wire.NodeName) {
	for _, s := range retry.failures {
		if wire.KindOf(s.err) == wire.NoSpace {
			names = append(names, s.node.Name)
		}
	}
	return names
}

// excluded lists the DataNodes to avoid but for those named, the first to be tried again first.
func (retry *retrier) excluded(except []wire.NodeName) []wire.NodeName {
	names := retry.client.suspects.list()
	for _, s := range retry.failures {
		names = append(slices.DeleteFunc(names, func(name wire.NodeName) bool { return name == s.node.Name }), s.node.Name)
	}
	return slices.DeleteFunc(names, func(name wire.NodeName) bool { return name == "" || slices.Contains(except, name) })
}

// askAll makes a call to all nodes at once. It returns those on which it succeeded, and blames the others.
// Connecting is bounded by limit. Nobody is blamed once ctx, the caller's own, has ended.
func (retry *retrier) askAll(ctx, limit context.Context, nodes []wire.Node, call func(wire.Node, *rpc.Conn) error) []wire.Node {
	asked, succeeded := time.Now(), make([]wire.Node, 0, len(nodes))
	var mu sync.Mutex
	ask := func(node wire.Node) {
		conn, err := retry.client.pool.Conn(limit, node.Endpoint())
		if err == nil {
			err = call(node, conn)
		}
		mu.Lock()
		defer mu.Unlock()
		switch {
		case err == nil:
			succeeded = append(succeeded, node)
		case errors.Is(err, context.Canceled) && errors.Is(context.Cause(limit), errLagging):
			retry.leaveBehind(node, asked)
		case ctx.Err() == nil:
			retry.blame(node, err, asked)
		}
	}
	var others sync.WaitGroup
	for i, node := range nodes {
		if i < len(nodes)-1 {
			others.Go(func() { ask(node) })
		} else {
			ask(node)
		}
	}
	others.Wait()
	return succeeded
}
