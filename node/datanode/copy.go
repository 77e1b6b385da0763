package datanode

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

const (
	copyPiece = 512 << 10
	// copyAhead is how many pieces of one copy are in flight.
	copyAhead = 4
	// sourceTimeout is how long a source has for one piece.
	sourceTimeout = 10 * time.Second
)

func (n *node) copyReplica(ctx context.Context, call *rpc.Call, request *wire.CopyReplicaRequest) (none wire.Empty, err error) {
	if err := n.admitCopy(ctx, call, request); err != nil {
		return none, err
	}
	n.load.Add(1)
	defer n.load.Add(-1)
	block := request.Block
	defer n.changed(block.ID) // whoever asks for a replica that is here already has not heard of it
	if have := n.store.Lookup(block.ID); have.State == wire.ReplicaFinished && have.Covers(block) {
		found, err := n.verify(ctx, block)
		if err != nil || found.State == wire.ReplicaFinished && found.Covers(block) {
			return none, err
		}
	}

	throttle := n.repairs
	if call.Identity.Role != wire.RoleNameNode {
		throttle = n.recoveries
	} else if request.Balancing {
		throttle = n.moves
	}
	memory := max(min(block.Length, copyAhead*copyPiece), wire.MaxSmallBlock)
	if err := throttle.memory.Acquire(ctx, memory); err != nil {
		return none, err
	}
	defer throttle.memory.Release(memory)
	replica, err := n.store.Copy(block)
	if err != nil {
		return none, err
	}
	defer replica.Close()
	from := &sources{pool: n.pool, block: request.BlockRequest, nodes: request.Sources, givenUp: map[wire.NodeName]error{}}
	err = from.pull(ctx, func(p piece) error {
		if err := throttle.pace(ctx, len(p.data.B)); err != nil {
			return err
		}
		return replica.Write(p.offset, p.data.B, p.sums)
	})
	if err != nil {
		return none, err
	}
	return none, replica.Commit()
}

// admitCopy lets the active NameNode order a copy, and a writer ask for one of the block that it is writing.
func (n *node) admitCopy(ctx context.Context, call *rpc.Call, request *wire.CopyReplicaRequest) error {
	grant, err := n.admitRead(ctx, call, &request.BlockRequest)
	switch block := request.Block; {
	case err != nil:
		return err
	case len(request.Sources) == 0 || len(request.Sources) > wire.MaxReplication:
		return wire.Invalid.Errorf("a copy takes from 1 to %d sources, not %d", wire.MaxReplication, len(request.Sources))
	case block.Stamp < wire.FirstStamp:
		return wire.Invalid.Errorf("%v cannot have stamp %d", block.ID, block.Stamp)
	case call.Identity.Role != wire.RoleNameNode:
		// The writer's token may be for the stamp with which it is about to reopen the copy.
		return grant.AllowsWrite(block.ID, max(block.Stamp, grant.Write), time.Now())
	case request.Order == nil:
		return wire.Invalid.Errorf("a NameNode's copy needs an order")
	}
	return n.fence.admit(*request.Order)
}

// sources are the nodes from which one block is copied.
type sources struct {
	pool  *rpc.Pool
	block wire.BlockRequest
	nodes []wire.Node

	mu      sync.Mutex
	givenUp map[wire.NodeName]error
}

// piece is verified bytes of a block.
type piece struct {
	offset int64
	data   *wire.Buffer
	sums   wire.Checksums
}

// pull passes the whole block to write, in order, while it fetches what comes next.
func (s *sources) pull(ctx context.Context, write func(piece) error) error {
	type outcome struct {
		pieces []piece
		err    error
	}
	var fetches sync.WaitGroup
	defer fetches.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var inFlight []chan outcome
	for next, end := int64(0), s.block.Block.Length; next < end || len(inFlight) > 0; inFlight = inFlight[1:] {
		for ; next < end && len(inFlight) < copyAhead; next += copyPiece {
			offset, done := next, make(chan outcome, 1)
			inFlight = append(inFlight, done)
			fetches.Go(func() {
				pieces, err := s.assemble(ctx, offset, min(copyPiece, end-offset))
				done <- outcome{pieces, err}
			})
		}
		fetched := <-inFlight[0]
		if fetched.err != nil {
			return fetched.err
		}
		for _, p := range fetched.pieces {
			err := write(p)
			p.data.Release()
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// assemble fetches a range. Where no source has all of it sound, it takes each half by itself,
// down to single chunks, so that replicas damaged in different places still make a good one.
func (s *sources) assemble(ctx context.Context, offset, length int64) ([]piece, error) {
	whole, err := s.fetch(ctx, offset, length)
	if err == nil {
		return []piece{whole}, nil
	}
	half := wire.ChunksIn(offset, length) / 2 * wire.ChunkSize
	if half == 0 || !errors.Is(err, wire.Corrupt) {
		return nil, err
	}
	first, err := s.assemble(ctx, offset, half)
	if err != nil {
		return nil, err
	}
	second, err := s.assemble(ctx, offset+half, length-half)
	return append(first, second...), err
}

// fetch takes a range from the first source that has it sound. It fails as Corrupt if any had it damaged.
func (s *sources) fetch(ctx context.Context, offset, length int64) (piece, error) {
	kind, reasons := wire.Unavailable, []string(nil)
	for _, node := range s.nodes {
		p, err := s.read(ctx, node, offset, length)
		switch {
		case err == nil:
			return p, nil
		case ctx.Err() != nil:
			return piece{}, ctx.Err()
		case errors.Is(err, wire.Corrupt):
			kind = wire.Corrupt
		default:
			s.mu.Lock()
			s.givenUp[node.Name] = err
			s.mu.Unlock()
		}
		reasons = append(reasons, fmt.Sprintf("%s: %v", node.Name, err))
	}
	return piece{}, kind.Errorf("no source has the bytes at %d of %v (%s)", offset, s.block.Block.ID, strings.Join(reasons, "; "))
}

func (s *sources) read(ctx context.Context, node wire.Node, offset, length int64) (piece, error) {
	s.mu.Lock()
	err := s.givenUp[node.Name]
	s.mu.Unlock()
	if err != nil {
		return piece{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, sourceTimeout)
	defer cancel()
	conn, err := s.pool.Conn(ctx, node.Endpoint())
	if err != nil {
		return piece{}, err
	}
	reply, data, err := rpc.Exchange(ctx, conn, wire.ReadBlock, &wire.ReadBlockRequest{BlockRequest: s.block, Offset: offset, Length: int(length)}, nil)
	if err != nil {
		return piece{}, err
	}
	if got := int64(len(data.Bytes())); got != length {
		err = wire.Failed.Errorf("it sent %d bytes for %d", got, length)
	} else {
		err = reply.Checksums.Verify(offset, data.B)
	}
	if err != nil {
		data.Release()
		return piece{}, err
	}
	return piece{offset, data, reply.Checksums}, nil
}
