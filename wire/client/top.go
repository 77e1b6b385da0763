package client

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
	"dfsctl/wire/tally"
)

// DefaultLoadWindow is long enough for steady rates, and short enough to watch.
const DefaultLoadWindow = 2 * time.Second

// maxLoadCallers bounds the pairs of a user and a host that a sample tells apart.
const maxLoadCallers = 1 << 16

// LoadSample is the work that the cluster did during one window: everyone's for an administrator, and else the caller's.
type LoadSample struct {
	Window time.Duration
	// Unseen are the nodes whose work is missing, in order of their names.
	Unseen []UnseenNode
	Caps   wire.Caps

	mu               sync.Mutex // guards the sample while it is taken
	callers, details *tally.Table
	nodes            []nodeLoad
	// paths are the details, with their blocks named and the light ones folded.
	paths []wire.Load
}

// UnseenNode is a node that is missing from an answer. Err is of kind Incompatible if its release is too old.
type UnseenNode struct {
	Name wire.NodeName
	Err  error
}

type nodeLoad struct {
	wire.Endpoint
	wire.Work
	busiest string
}

// Top has every NameNode and DataNode count its work from now on, and returns when the window has passed.
// A node that does not answer is no error, and is listed in the sample.
func (c *Client) Top(ctx context.Context, window time.Duration) (*LoadSample, error) {
	if window < wire.MinLoadWindow || window > wire.MaxLoadWindow {
		return nil, wire.Invalid.Errorf("a sample takes from %v to %v, not %v", wire.MinLoadWindow, wire.MaxLoadWindow, window)
	}
	caps, err := c.Caps(ctx)
	if err != nil {
		return nil, err
	}
	dataNodes, err := c.AllNodes(ctx)
	if err != nil {
		return nil, err
	}
	s := &LoadSample{Window: window, Caps: caps, callers: tally.New(maxLoadCallers), details: tally.New(wire.MaxPage)}
	var asking sync.WaitGroup
	ask := func(node wire.Endpoint) {
		asking.Go(func() {
			reply, err := c.sampleNode(ctx, node, window)
			s.add(node, reply, err)
		})
	}
	for _, node := range dataNodes {
		if !node.Gone() {
			ask(node.Endpoint())
		}
	}
	nameNodes, err := c.allNameNodes(ctx)
	for _, node := range nameNodes {
		ask(node)
	}
	if asking.Wait(); ctx.Err() != nil {
		return nil, interrupted(ctx)
	} else if err != nil {
		return nil, err
	}
	slices.SortFunc(s.Unseen, func(a, b UnseenNode) int { return cmp.Compare(a.Name, b.Name) })
	details := s.details.Rows()
	slices.SortFunc(details, func(a, b wire.Load) int { return cmp.Compare(b.Weight(), a.Weight()) })
	if err := cmp.Or(c.nameBlocks(ctx, details, false), c.nameBlocks(ctx, details, true)); err != nil {
		return nil, err
	}
	s.paths = foldPaths(details)
	return s, nil
}

// allNameNodes lists the NameNodes, whether they answer or not. It needs no quorum.
func (c *Client) allNameNodes(ctx context.Context) (nodes []wire.Endpoint, err error) {
	group, err := c.Members(ctx)
	for _, m := range group {
		if m.Role == wire.RoleNameNode && m.Joined() {
			nodes = append(nodes, wire.Endpoint{Name: m.Name, Role: m.Role, Address: c.nameNodes.addressOf(m.Member)})
		}
	}
	return nodes, err
}

// connectToNewer connects to a node for a call that release 0.1 lacks. lacking says what that release cannot do.
func (c *Client) connectToNewer(ctx context.Context, node wire.Endpoint, lacking string) (*rpc.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, memberTimeout)
	defer cancel()
	conn, err := c.pool.Conn(ctx, node)
	if err == nil && conn.PeerBuild().Level < wire.Level2 {
		return nil, wire.Incompatible.Errorf("it runs dfsctl %s, which %s", conn.PeerBuild().Release, lacking)
	}
	return conn, err
}

func (c *Client) sampleNode(ctx context.Context, node wire.Endpoint, window time.Duration) (wire.SampleLoadReply, error) {
	conn, err := c.connectToNewer(ctx, node, "counts no work; upgrade it")
	if err != nil {
		return wire.SampleLoadReply{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, window+memberTimeout)
	defer cancel()
	return rpc.Invoke(ctx, conn, wire.SampleLoad, &wire.SampleLoadRequest{Window: window})
}

func (s *LoadSample) add(node wire.Endpoint, reply wire.SampleLoadReply, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.Unseen = append(s.Unseen, UnseenNode{node.Name, err})
		return
	}
	factor := float64(s.Window) / float64(max(reply.Window, s.Window)) // a busy node stops counting late
	total, users := nodeLoad{Endpoint: node}, leader{}
	for _, row := range reply.Callers {
		work := scaled(row.Work, factor)
		s.callers.Add(row.Source, work)
		total.Add(work)
		users.add(row.User, work.Weight()+work.Stored-work.Written)
	}
	for _, row := range reply.Details {
		s.details.Add(row.Source, scaled(row.Work, factor))
	}
	total.busiest = users.name()
	s.nodes = append(s.nodes, total)
}

func scaled(w wire.Work, factor float64) wire.Work {
	for _, n := range []*int64{&w.Calls, (*int64)(&w.CallTime), &w.Transfers, (*int64)(&w.TransferTime), &w.Read, &w.Written, &w.Stored} {
		*n = int64(math.Round(float64(*n) * factor))
	}
	return w
}

// nameBlocks gives paths to those rows that have a block, and are a batch or are not.
func (c *Client) nameBlocks(ctx context.Context, rows []wire.Load, batches bool) error {
	request := wire.NameBlocksRequest{Directories: batches}
	var unnamed []*wire.Load
	for i, row := range rows {
		if row.Block != 0 && row.Batch == batches {
			request.Blocks, unnamed = append(request.Blocks, row.Block), append(unnamed, &rows[i])
		}
	}
	if len(unnamed) == 0 {
		return nil
	}
	reply, err := Query(ctx, c, wire.NameBlocks, &request)
	if wire.KindOf(err) == wire.Incompatible { // the active is of release 0.1, and so among the unseen
		return nil
	}
	for i := range min(len(unnamed), len(reply.Paths)) {
		unnamed[i].Path = reply.Paths[i]
	}
	return err
}
