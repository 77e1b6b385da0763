package datanode

import (
	"context"
	"maps"
	"net"
	"sync"
	"testing"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// mockNameNode keeps what DataNodes report.
type mockNameNode struct {
	name    string
	address string
	keys    wire.TokenKeys
	stop    func()

	mu       sync.Mutex
	order    wire.Order
	mark     *wire.Mark
	settings wire.NodeSettings
	known    map[wire.NodeName]bool
	nodes    map[wire.NodeName]*nodeView
	// dropReports is how many heartbeats with a report are lost before they are read.
	dropReports int
}

type nodeView struct {
	registered wire.RegisterRequest
	heartbeat  wire.HeartbeatRequest
	replicas   map[wire.BlockID]wire.Replica
}

func startNameNode(t testing.TB, name string, policy wire.Policy) *mockNameNode {
	m := &mockNameNode{
		name: name, address: "127.0.0.1:0", keys: wire.TokenKeys{wire.NewTokenKey(1)},
		order: wire.Order{Cluster: "c1", Term: 5}, known: map[wire.NodeName]bool{},
	}
	m.settings = wire.NodeSettings{Version: 1, Policy: policy, Keys: m.keys}
	m.start(t)
	return m
}

// start serves, having forgotten every registration.
func (m *mockNameNode) start(t testing.TB) {
	m.change(func() { m.nodes = map[wire.NodeName]*nodeView{} })
	server := rpc.NewServer(credentials(m.name, wire.RoleNameNode), quiet)
	rpc.Handle(server, wire.Introduce, m.introduce)
	rpc.Handle(server, wire.Register, m.register)
	rpc.Handle(server, wire.Heartbeat, m.heartbeat)
	listener := must(net.Listen("tcp", m.address))
	m.address = listener.Addr().String()
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(ctx, listener) })
	m.stop = func() { cancel(); serving.Wait() }
	t.Cleanup(m.stop)
}

func (m *mockNameNode) change(f func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f()
}

func (m *mockNameNode) view(name wire.NodeName) (view nodeView) {
	m.change(func() {
		if have := m.nodes[name]; have != nil {
			view = nodeView{have.registered, have.heartbeat, maps.Clone(have.replicas)}
		}
	})
	return view
}

// awaitRound returns when the node has had the reply to a heartbeat that came after this call.
func (m *mockNameNode) awaitRound(t testing.TB, name wire.NodeName) {
	t.Helper()
	before := m.view(name).heartbeat.Seq
	eventually(t, "two more heartbeats come", func() bool { return m.view(name).heartbeat.Seq >= before+2 })
}

func (m *mockNameNode) introduce(_ context.Context, call *rpc.Call, _ *wire.Empty) (wire.IntroduceReply, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return wire.IntroduceReply{Cluster: m.order.Cluster, Known: m.known[wire.NodeName(call.Identity.Name)]}, nil
}

func (m *mockNameNode) register(_ context.Context, call *rpc.Call, request *wire.RegisterRequest) (wire.RegisterReply, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if request.Cluster != m.order.Cluster {
		return wire.RegisterReply{}, wire.Incompatible.Errorf("another cluster")
	}
	name := wire.NodeName(call.Identity.Name)
	m.known[name], m.nodes[name] = true, &nodeView{registered: *request, replicas: map[wire.BlockID]wire.Replica{}}
	return wire.RegisterReply{Registration: 1, Settings: m.settings}, nil
}

func (m *mockNameNode) heartbeat(_ context.Context, call *rpc.Call, request *wire.HeartbeatRequest) (reply wire.HeartbeatReply, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	view := m.nodes[wire.NodeName(call.Identity.Name)]
	if view == nil {
		return reply, wire.Unregistered.Errorf("register first")
	}
	if request.Seq <= view.heartbeat.Seq {
		panic("a heartbeat's number did not rise")
	}
	if len(call.Payload) > 0 && m.dropReports > 0 {
		m.dropReports--
		view.heartbeat.Seq = request.Seq
		return reply, wire.NoAnswer.Errorf("lost")
	}
	view.heartbeat = *request
	for _, replica := range must(wire.ParseReport(call.Payload)) {
		view.replicas[replica.ID] = replica
	}
	reply = wire.HeartbeatReply{Order: new(m.order), Mark: m.mark}
	if request.Settings != m.settings.Version {
		reply.Settings = new(m.settings)
	}
	return reply, nil
}

func quickHeartbeats(policy *wire.Policy) { policy.Heartbeat /= 300 }

func plainTransfer(policy *wire.Policy) { policy.BlockTransfer = wire.TransferPlain }
