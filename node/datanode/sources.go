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

// sourceTimeout is how long a source has for one piece.
const sourceTimeout = 10 * time.Second

// sources are the nodes from which one block is read. This node may be among them.
type sources struct {
	self  *node
	block wire.BlockRequest
	nodes []wire.Node

	mu      sync.Mutex
	givenUp map[wire.NodeName]error
}

func (n *node) sourcesOf(block wire.BlockRequest, nodes []wire.Node) *sources {
	return &sources{self: n, block: block, nodes: nodes, givenUp: map[wire.NodeName]error{}}
}

// piece is verified bytes of a block.
type piece struct {
	offset int64
	data   *wire.Buffer
	sums   wire.Checksums
}

func (p piece) Release() { p.data.Release() }

// pull passes all that fetch gives for length bytes to use, in order, while it fetches the next steps.
func pull[Part interface{ Release() }](ctx context.Context, length, step int64, ahead int,
	fetch func(ctx context.Context, offset, length int64) ([]Part, error), use func(Part) error,
) error {
	type outcome struct {
		parts []Part
		err   error
	}
	var fetches sync.WaitGroup
	defer fetches.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var inFlight []chan outcome
	for next := int64(0); next < length || len(inFlight) > 0; inFlight = inFlight[1:] {
		for ; next < length && len(inFlight) < ahead; next += step {
			offset, done := next, make(chan outcome, 1)
			inFlight = append(inFlight, done)
			fetches.Go(func() {
				parts, err := fetch(ctx, offset, min(step, length-offset))
				done <- outcome{parts, err}
			})
		}
		fetched := <-inFlight[0]
		if fetched.err != nil {
			return fetched.err
		}
		for _, part := range fetched.parts {
			err := use(part)
			part.Release()
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// inHalves fetches a range. Where that meets damage, it takes each half by itself, down to single chunks,
// so that sources that are damaged in different places still make a good whole.
func inHalves[Part any](ctx context.Context, offset, length int64, fetch func(ctx context.Context, offset, length int64) (Part, error)) ([]Part, error) {
	whole, err := fetch(ctx, offset, length)
	if err == nil {
		return []Part{whole}, nil
	}
	half := wire.ChunksIn(offset, length) / 2 * wire.ChunkSize
	if half == 0 || !errors.Is(err, wire.Corrupt) {
		return nil, err
	}
	first, err := inHalves(ctx, offset, half, fetch)
	if err != nil {
		return nil, err
	}
	second, err := inHalves(ctx, offset+half, length-half, fetch)
	return append(first, second...), err
}

// assemble fetches a range, from several sources if none has all of it sound.
func (s *sources) assemble(ctx context.Context, offset, length int64) ([]piece, error) {
	return inHalves(ctx, offset, length, s.fetch)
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
	if node.Name == s.self.name {
		return s.self.readOwn(s.block.Block, offset, length)
	}
	ctx, cancel := context.WithTimeout(ctx, sourceTimeout)
	defer cancel()
	conn, err := s.self.pool.Conn(ctx, node.Endpoint())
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

// readOwn reads and verifies a range of a replica on this node.
func (n *node) readOwn(block wire.Block, offset, length int64) (p piece, err error) {
	p = piece{offset: offset, data: wire.NewBuffer(int(length))}
	if p.sums, err = n.store.Read(block, offset, p.data.B, nil); err == nil {
		if err = p.sums.Verify(offset, p.data.B); err == nil {
			return p, nil
		}
		n.suspect(block.ID)
	}
	p.Release()
	return piece{}, err
}
