package datanode

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"os"
	"path"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"dfsctl/node/disk"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantKind(t testing.TB, err error, kind wire.Kind) {
	t.Helper()
	if wire.KindOf(err) != kind {
		t.Fatalf("got error %v of kind %q, want kind %q", err, string(wire.KindOf(err)), string(kind))
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func content(size int) []byte {
	data := make([]byte, size)
	must(rand.NewChaCha8([32]byte{byte(size)}).Read(data))
	return data
}

var (
	authority = must(wire.NewAuthority(time.Now()))
	quiet     = slog.New(slog.DiscardHandler)
)

func credentials(name string, role wire.Role) *wire.Credentials {
	return must(must(authority.Issue(wire.Identity{Name: name, Role: role}, time.Now())).Parse())
}

// cluster is real DataNodes around a mock NameNode, with one user.
type cluster struct {
	t        testing.TB
	nameNode *mockNameNode
	nodes    []*testNode
	user     *rpc.Pool
	orders   *rpc.Pool
}

type testNode struct {
	wire.Node
	disk  *disk.Fake
	setUp func(*Config)
	ready chan struct{}
	// exit is Run's result, once exited is closed.
	exit   error
	exited chan struct{}
	cancel context.CancelFunc
}

func newCluster(t testing.TB, nodes int, adjust ...func(*wire.Policy)) *cluster {
	policy := wire.DefaultPolicy()
	for _, f := range adjust {
		f(&policy)
	}
	c := &cluster{
		t: t, nameNode: startNameNode(t, "nn1", policy),
		user: rpc.NewPool(credentials("alice", wire.RoleUser), nil), orders: rpc.NewPool(credentials("nn1", wire.RoleNameNode), nil),
	}
	t.Cleanup(c.user.Close)
	t.Cleanup(c.orders.Close)
	for range nodes {
		c.start(c.addNode())
	}
	return c
}

func (c *cluster) addNode() *testNode {
	n := &testNode{Node: wire.Node{Name: wire.NodeName(fmt.Sprint("dn", len(c.nodes)+1))}, disk: disk.NewFake()}
	c.nodes = append(c.nodes, n)
	return n
}

// launch runs the node without waiting for it.
func (c *cluster) launch(n *testNode) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	ctx, cancel := context.WithCancel(context.Background())
	ready, exited := make(chan struct{}), make(chan struct{})
	n.Address, n.ready, n.exited, n.cancel = listener.Addr().String(), ready, exited, cancel
	config := Config{
		Volumes: []string{"/a"}, VolumeReserve: -1, Rack: "/r1", NameNodes: []string{c.nameNode.address}, Advertise: n.Address,
		Credentials: credentials(string(n.Name), wire.RoleDataNode), Listener: listener, Disk: n.disk, Log: quiet,
		Ready: func() { close(ready) },
	}
	if n.setUp != nil {
		n.setUp(&config)
	}
	go func() {
		defer close(exited)
		n.exit = Run(ctx, config)
	}()
	c.t.Cleanup(func() { cancel(); <-exited })
}

// outcome waits until the node is ready or has exited.
func (n *testNode) outcome() error {
	select {
	case <-n.ready:
		return nil
	case <-n.exited:
		return fmt.Errorf("%s exited: %w", n.Name, n.exit)
	case <-time.After(20 * time.Second):
		return errors.New("the node neither started nor exited")
	}
}

func (c *cluster) start(n *testNode) {
	c.t.Helper()
	c.launch(n)
	check(c.t, n.outcome())
}

func (c *cluster) stop(n *testNode) {
	c.t.Helper()
	n.cancel()
	<-n.exited
	check(c.t, n.exit)
}

// powerCut restarts the node with only what it had synced.
func (c *cluster) powerCut(n *testNode) {
	c.t.Helper()
	left := n.disk.PowerCut(nil)
	c.stop(n)
	n.disk = left
	c.start(n)
}

func targets(nodes ...*testNode) (list []wire.Node) {
	for _, n := range nodes {
		list = append(list, n.Node)
	}
	return list
}

func (c *cluster) token(user string, id wire.BlockID, write wire.Stamp) wire.Token {
	return c.nameNode.keys.Sign(wire.Grant{
		User: user, Blocks: wire.BlockRange{First: id, Count: 1}, Write: write, Length: wire.MaxBlockSize,
		Expires: wire.TimeOf(time.Now().Add(time.Hour)),
	})
}

func call[Request, Reply any](pool *rpc.Pool, n *testNode, op wire.Op[Request, Reply], request Request) (Reply, error) {
	reply, _, err := exchange(pool, n, op, request, nil)
	return reply, err
}

func exchange[Request, Reply any](pool *rpc.Pool, n *testNode, op wire.Op[Request, Reply], request Request, payload []byte) (reply Reply, _ []byte, _ error) {
	conn, err := pool.Conn(context.Background(), n.Endpoint())
	if err != nil {
		return reply, nil, err
	}
	reply, received, err := rpc.Exchange(context.Background(), conn, op, &request, payload)
	return reply, received.Bytes(), err
}

func (c *cluster) request(id wire.BlockID, stamp wire.Stamp, reopen *wire.Block) wire.PipelineRequest {
	return wire.PipelineRequest{Block: id, Stamp: stamp, Token: c.token("alice", id, stamp), Reopen: reopen, Size: 128 << 20}
}

func (c *cluster) open(to []wire.Node, request wire.PipelineRequest) *rpc.Pipeline {
	c.t.Helper()
	pipeline, err := c.user.OpenPipeline(c.t.Context(), to, request)
	check(c.t, err)
	c.t.Cleanup(pipeline.Close)
	return pipeline
}

// send sends data from offset on, in packets that straddle chunks, and waits for all of their acks.
// The last packet gets the flags of end.
func send(pipeline *rpc.Pipeline, data []byte, offset int, end wire.Packet) error {
	const packetSize = 100_000
	var lengths []int64
	for more := true; more; offset += packetSize {
		var packet wire.Packet
		if more = offset+packetSize < len(data); !more {
			packet = end
		}
		part := data[offset:min(offset+packetSize, len(data))]
		packet.Offset, packet.Checksums = int64(offset), wire.Checksums(nil).Append(int64(offset), part)
		if err := pipeline.Send(&packet, part); err != nil {
			return err
		}
		lengths = append(lengths, int64(offset+len(part)))
	}
	for _, want := range lengths {
		if got, err := pipeline.ReceiveAck(); err != nil {
			return err
		} else if got != want {
			return fmt.Errorf("%d bytes were acknowledged, want %d", got, want)
		}
	}
	return nil
}

func blockOf(id wire.BlockID, stamp wire.Stamp, data []byte) wire.Block {
	return wire.Block{ID: id, Stamp: stamp, Length: int64(len(data))}
}

func (c *cluster) write(id wire.BlockID, data []byte, to ...*testNode) wire.Block {
	c.t.Helper()
	pipeline := c.open(targets(to...), c.request(id, wire.FirstStamp, nil))
	defer pipeline.Close()
	check(c.t, send(pipeline, data, 0, wire.Packet{Last: true}))
	return blockOf(id, wire.FirstStamp, data)
}

func (c *cluster) put(n *testNode, id wire.BlockID, data []byte) error {
	request := wire.PutReplicaRequest{Block: id, Token: c.token("alice", id, wire.FirstStamp), Checksums: wire.Checksums(nil).Append(0, data)}
	_, _, err := exchange(c.user, n, wire.PutReplica, request, data)
	return err
}

func (c *cluster) readable(block wire.Block) wire.BlockRequest {
	return wire.BlockRequest{Block: block, Token: c.token("alice", block.ID, 0)}
}

func (c *cluster) read(n *testNode, block wire.Block) (data []byte, err error) {
	for offset := int64(0); offset < block.Length; offset += wire.MaxPacketBytes {
		request := wire.ReadBlockRequest{BlockRequest: c.readable(block), Offset: offset, Length: int(min(wire.MaxPacketBytes, block.Length-offset))}
		reply, part, err := exchange(c.user, n, wire.ReadBlock, request, nil)
		if err == nil {
			err = reply.Checksums.Verify(offset, part)
		}
		if err != nil {
			return nil, err
		}
		data = append(data, part...)
	}
	return data, nil
}

func (c *cluster) wantContent(block wire.Block, want []byte, on ...*testNode) {
	c.t.Helper()
	for _, n := range on {
		if got, err := c.read(n, block); err != nil || !bytes.Equal(got, want) {
			c.t.Fatalf("%s has the wrong bytes for %+v: %v", n.Name, block, err)
		}
	}
}

func (c *cluster) wantReported(block wire.Block, state wire.ReplicaState, by ...*testNode) {
	c.t.Helper()
	for _, n := range by {
		eventually(c.t, fmt.Sprintf("%s reports %+v in state %d", n.Name, block, state), func() bool {
			got := c.nameNode.view(n.Name).replicas[block.ID]
			return got.State == state && (state == wire.ReplicaGone || got.Block == block)
		})
	}
}

// find returns the path of the file that holds a block's bytes.
func find(fsys disk.FS, dir string, id wire.BlockID) string {
	for _, entry := range must(fsys.ReadDir(dir)) {
		name := path.Join(dir, entry.Name())
		if entry.Name() == id.String() {
			return name
		}
		if entry.IsDir() {
			if found := find(fsys, name, id); found != "" {
				return found
			}
		}
	}
	return ""
}

func (n *testNode) flip(id wire.BlockID, offset int64) {
	file := must(n.disk.OpenFile(find(n.disk, "/a", id), os.O_RDWR))
	defer file.Close()
	b := make([]byte, 1)
	must(file.ReadAt(b, offset))
	must(file.WriteAt([]byte{^b[0]}, offset))
}

// hold blocks every op on the node's disk until release. entered is closed by the first.
func (c *cluster) hold(n *testNode, op disk.Op) (entered <-chan struct{}, release func()) {
	reached, released := make(chan struct{}), make(chan struct{})
	enter, release := sync.OnceFunc(func() { close(reached) }), sync.OnceFunc(func() { close(released) })
	n.disk.SetHook(func(got disk.Op, _ string) error {
		if got == op {
			enter()
			<-released
		}
		return nil
	})
	c.t.Cleanup(release)
	return reached, release
}
