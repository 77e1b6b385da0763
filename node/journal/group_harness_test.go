package journal

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"dfsctl/node/disk"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// network joins members in memory. A member's address is its name and a port.
type network struct {
	mu        sync.Mutex
	listeners map[wire.NodeName]*listener
	// lost are the directions, from and to, in which bytes vanish.
	lost  map[[2]wire.NodeName]bool
	conns []*pipe
}

func addressOf(name wire.NodeName) string { return string(name) + ":1" }

type listener struct {
	net.Listener
	accepted chan net.Conn
	closed   context.Context
	close    context.CancelFunc
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.accepted:
		return conn, nil
	case <-l.closed.Done():
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error { l.close(); return nil }

type pipe struct {
	net.Conn
	network *network
	way     [2]wire.NodeName
}

func (p *pipe) Write(b []byte) (int, error) {
	p.network.mu.Lock()
	lost := p.network.lost[p.way]
	p.network.mu.Unlock()
	if lost {
		return len(b), nil
	}
	return p.Conn.Write(b)
}

func (n *network) listen(name wire.NodeName) *listener {
	l := &listener{accepted: make(chan net.Conn)}
	l.closed, l.close = context.WithCancel(context.Background())
	n.mu.Lock()
	defer n.mu.Unlock()
	n.listeners[name] = l
	return l
}

func (n *network) dialer(from wire.NodeName) wire.DialFunc {
	return func(_ context.Context, address string) (net.Conn, error) {
		host, _, _ := net.SplitHostPort(address)
		to := wire.NodeName(host)
		a, b := net.Pipe()
		near, far := &pipe{a, n, [2]wire.NodeName{from, to}}, &pipe{b, n, [2]wire.NodeName{to, from}}
		n.mu.Lock()
		l, own := n.listeners[to], n.listeners[from]
		n.conns = append(n.conns, near, far)
		n.mu.Unlock()
		if l != nil && (own == nil || own.closed.Err() == nil) {
			select {
			case l.accepted <- far:
				return near, nil
			case <-l.closed.Done():
			}
		}
		return nil, errors.New("connection refused")
	}
}

// sever loses all bytes between name and each of the others, in both directions.
func (n *network) sever(name wire.NodeName, others ...wire.NodeName) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, other := range others {
		n.lost[[2]wire.NodeName{name, other}], n.lost[[2]wire.NodeName{other, name}] = true, true
	}
}

func (n *network) heal() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, conn := range n.conns {
		if n.lost[conn.way] {
			_ = conn.Close()
		}
	}
	clear(n.lost)
}

// unplug closes a member's listener and connections, as the end of its process would.
func (n *network) unplug(name wire.NodeName) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.listeners[name].close()
	for _, conn := range n.conns {
		if conn.way[0] == name {
			_ = conn.Close()
		}
	}
}

// group is members under test, in a synctest bubble. Those named jn... are JournalNodes, and cn... checkpoint nodes.
type group struct {
	network
	t         *testing.T
	authority wire.Authority
	nodes     map[wire.NodeName]*node // those that run
	disks     map[wire.NodeName]*disk.Fake
}

// startGroup grows a group from nn1, which leads it.
func startGroup(t *testing.T, others ...wire.NodeName) *group {
	authority, err := wire.NewAuthority(time.Now())
	must(t, err)
	g := &group{t: t, authority: authority, nodes: map[wire.NodeName]*node{}, disks: map[wire.NodeName]*disk.Fake{"nn1": formatted(t)}}
	g.listeners, g.lost = map[wire.NodeName]*listener{}, map[[2]wire.NodeName]bool{}
	g.start("nn1")
	g.grow(others...)
	return g
}

func (g *group) grow(names ...wire.NodeName) {
	for _, name := range names {
		must(g.t, g.leader().Invite(g.t.Context(), name))
		must(g.t, g.join(name, disk.NewFake()))
		g.start(name)
	}
	time.Sleep(2 * time.Second)
}

func (g *group) credentials(name wire.NodeName, role wire.Role) *wire.Credentials {
	pem, err := g.authority.Issue(wire.Identity{Name: string(name), Role: role}, time.Now())
	must(g.t, err)
	credentials, err := pem.Parse()
	must(g.t, err)
	return credentials
}

func (g *group) config(name wire.NodeName) Config {
	role := map[byte]wire.Role{'n': wire.RoleNameNode, 'j': wire.RoleJournalNode, 'c': wire.RoleCheckpointNode}[name[0]]
	return Config{Disk: g.disks[name], Dir: testDir, Credentials: g.credentials(name, role), Address: addressOf(name), Dial: g.dialer(name)}
}

func (g *group) join(name wire.NodeName, fake *disk.Fake) error {
	g.disks[name] = fake
	config := g.config(name)
	config.Dial, config.NameNodes = g.dialer("joiner"), []string{addressOf("nn1"), addressOf("nn2")}
	return Join(g.t.Context(), config)
}

func (g *group) start(name wire.NodeName) *node {
	g.t.Helper()
	config, n := g.config(name), &node{t: g.t, words: &words{}}
	var err error
	n.Journal, err = Open(config, n.words)
	must(g.t, err)
	server := rpc.NewServer(config.Credentials, slog.New(slog.DiscardHandler))
	n.Serve(server)
	rpc.Handle(server, wire.Join, func(ctx context.Context, call *rpc.Call, r *wire.JoinRequest) (wire.JoinReply, error) {
		return n.Admit(ctx, call.Identity, r)
	})
	l := g.listen(name)
	serving, stop := context.WithCancel(context.Background())
	var served sync.WaitGroup
	served.Go(func() { _ = server.Serve(serving, l) }) // it fails when the member is unplugged
	go func() { <-n.stopped; stop() }()
	g.t.Cleanup(served.Wait)
	n.run()
	g.nodes[name] = n
	return n
}

func (g *group) kill(name wire.NodeName) {
	g.unplug(name)
	g.nodes[name].stop()
	delete(g.nodes, name)
}

func (g *group) await(what string, done func() bool) {
	g.t.Helper()
	ctx, cancel := context.WithTimeout(g.t.Context(), time.Minute)
	defer cancel()
	if !await(ctx, done) {
		g.t.Fatalf("gave up waiting for %s", what)
	}
}

// leader waits for an active NameNode other than those excepted.
func (g *group) leader(except ...wire.NodeName) (leader *node) {
	g.t.Helper()
	g.await("an active", func() bool {
		for name, n := range g.nodes {
			if n.MemberStatus().State == wire.MemberActive && !slices.Contains(except, name) {
				leader = n
			}
		}
		return leader != nil
	})
	return leader
}

// wantEverywhere waits until every running NameNode holds exactly these words.
func (g *group) wantEverywhere(want ...string) {
	g.t.Helper()
	for name, n := range g.nodes {
		if n.self.Role == wire.RoleNameNode {
			g.await(string(name)+" to have the words", func() bool { return slices.Equal(n.words.all(), want) })
		}
	}
}
