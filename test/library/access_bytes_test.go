package library

import (
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"io"
	"net"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"

	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

func declared(header, payload uint32) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, header), payload)
}

func frameOf(t *testing.T, header any) []byte {
	encoded, err := wire.Marshal(header)
	check(t, err)
	return append(declared(uint32(len(encoded)), 0), encoded...)
}

// port makes connections of the test's own to one of its nodes.
type port struct {
	t       *testing.T
	address string
	config  *tls.Config
	open    []net.Conn
}

func newPort(t *testing.T, c *cluster.Cluster, node wire.Endpoint) *port {
	files, err := c.Authority.Issue(wire.Identity{Name: "eve", Role: wire.RoleUser}, time.Now())
	check(t, err)
	own, err := tls.X509KeyPair(files.Certificate, files.Key)
	check(t, err)
	p := &port{t: t, address: node.Address, config: &tls.Config{
		Certificates: []tls.Certificate{own}, InsecureSkipVerify: true, CurvePreferences: []tls.CurveID{tls.X25519},
	}}
	t.Cleanup(p.closeAll)
	return p
}

func (p *port) closeAll() {
	for _, conn := range p.open {
		_ = conn.Close()
	}
	p.open = nil
}

func (p *port) bare() net.Conn {
	conn, err := net.Dial("tcp", p.address)
	check(p.t, err)
	check(p.t, conn.SetDeadline(time.Now().Add(20*time.Second)))
	p.open = append(p.open, conn)
	return conn
}

// greeted is a user's connection, past the welcome.
func (p *port) greeted(stream bool) net.Conn {
	conn := tls.Client(p.bare(), p.config)
	_, err := conn.Write(frameOf(p.t, map[string]any{"version": rpc.Version, "stream": stream, "blocks": true}))
	check(p.t, err)
	welcome := make([]byte, 256)
	n, err := conn.Read(welcome)
	if check(p.t, err); bytes.Contains(welcome[:n], []byte("error")) {
		p.t.Fatalf("refused: %q", welcome[:n])
	}
	return conn
}

func memoryInUse() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapInuse + stats.StackInuse)
}

// It is not parallel, because it measures the memory of the process.
func TestPortsTakeAnyBytes(t *testing.T) {
	c := cluster.Start(t, cluster.Options{DataNodes: 1, JournalNodes: 1, Policy: func(p *wire.Policy) { p.Replication = 1 }})
	const depth, idle = 100_000, 1000
	bad := map[string][]byte{
		"random bytes":   random(mib),
		"huge header":    declared(1<<32-1, 0),
		"huge payload":   declared(1, 1<<32-1),
		"endless array":  append(declared(5, 0), 0xdd, 0xff, 0xff, 0xff, 0xff),
		"endless string": append(declared(5, 0), 0xdb, 0xff, 0xff, 0xff, 0xff),
		"deep nesting":   slices.Concat(declared(depth+1, 0), bytes.Repeat([]byte{0x91}, depth), []byte{0}),
	}
	for _, node := range everyNode(c) {
		p, before := newPort(t, c, node), memoryInUse()
		for name, sent := range bad {
			for _, conn := range []net.Conn{p.bare(), p.greeted(false), p.greeted(true)} {
				_, _ = conn.Write(sent) // the node may hang up half way
				if _, err := io.Copy(io.Discard, conn); os.IsTimeout(err) {
					t.Errorf("%v did not hang up after %s", node, name)
				}
			}
		}
		for i := range idle {
			conn := p.greeted(false)
			start := [][]byte{nil, declared(wire.MaxHeaderBytes, wire.MaxPayloadBytes), append(declared(1, wire.MaxPacketBytes), 0xc0)}[i%3]
			_, err := conn.Write(start)
			check(t, err)
		}
		for range idle + 100 { // more than may be in their handshakes at once
			p.bare()
		}
		u, path := newUser(t, c), "/"+string(node.Name)
		u.put(path, random(200*kib))
		u.wantContent(path, random(200*kib))
		grown := memoryInUse() - before
		if t.Logf("%s took %d MiB", node.Name, grown/mib); grown > 100*mib {
			t.Errorf("%v took %d MiB more", node, grown/mib)
		}
		p.closeAll()
		c.Await("the memory to be freed", func() bool { return memoryInUse() < before+20*mib })
	}
}
