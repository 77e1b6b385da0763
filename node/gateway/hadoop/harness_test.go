package hadoop

import (
	"bufio"
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"dfsctl/node/gateway"
	"dfsctl/node/gateway/hadoop/protobuf"
	"dfsctl/node/gateway/hadooptoken"
	"dfsctl/test/cluster"
	"dfsctl/wire"
)

const mib = 1 << 20

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func random(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return data
}

type testMeter struct{ read, written, open, failures atomic.Int64 }

func (m *testMeter) Moved(read, written int) { m.read.Add(int64(read)); m.written.Add(int64(written)) }
func (m *testMeter) OpenFiles(count int)     { m.open.Store(int64(count)) }
func (m *testMeter) Served(_, exception string, _ time.Duration) {
	if exception != "" {
		m.failures.Add(1)
	}
}

// site is a cluster with a gateway, and the directory /ann, which is ann's.
type site struct {
	*cluster.Cluster
	t       testing.TB
	admin   cluster.Client
	address string
	meter   testMeter
	// beginStop tells the gateway to stop, and stop also waits for that.
	beginStop, stop func()
}

func start(t testing.TB, options cluster.Options, adjustments ...func(*Config)) *site {
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	s := &site{Cluster: cluster.Start(t, options), t: t}
	s.admin = s.Client()
	check(t, s.admin.Mkdir(t.Context(), "/ann", 0o755))
	check(t, s.admin.SetAttributes(t.Context(), "/ann", wire.Attributes{Owner: "ann"}))
	listen := func() net.Listener {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		return listener
	}
	config := Config{Listener: listen(), Meter: &s.meter, LeaseLife: time.Hour}
	for _, adjust := range adjustments {
		adjust(&config)
	}
	s.address = config.Listener.Addr().String()
	ctx, cancel := context.WithCancel(context.Background())
	ended, web := make(chan error), listen()
	go func() {
		ended <- gateway.Run(ctx, gateway.Config{
			NameNodes: s.NameNodeAddresses(), Credentials: s.Credentials(wire.Identity{Name: "gw1", Role: wire.RoleGateway}),
			Listener: web, Log: slog.New(slog.NewTextHandler(t.Output(), nil)), Beside: config.Serve,
		}, func(*gateway.Gateway) http.Handler { return http.NotFoundHandler() })
	}()
	s.beginStop, s.stop = cancel, sync.OnceFunc(func() { cancel(); check(t, <-ended) })
	t.Cleanup(s.stop)
	return s
}

// issue returns a token as another project's library reads it from its file.
func (s *site) issue(user string) (*hdfs.Token, wire.TokenID) {
	issued, _, err := s.admin.IssueSigningToken(s.t.Context(), wire.TokenHolder{User: user}, time.Hour)
	check(s.t, err)
	file := filepath.Join(s.t.TempDir(), "token")
	check(s.t, os.WriteFile(file, hadooptoken.HDFSFile(issued, []string{s.address}), 0o600))
	loaded, err := hdfs.LoadDelegationTokenFile(file)
	check(s.t, err)
	return loaded, issued.ID
}

func (s *site) library(user string) *hdfs.Client {
	loaded, _ := s.issue(user)
	c, err := hdfs.NewClient(hdfs.ClientOptions{Addresses: []string{s.address}, Token: loaded})
	check(s.t, err)
	return c // its Close races with its own renewal of the token, so the gateway is left to end the connection
}

func (s *site) content(path string) []byte {
	s.t.Helper()
	file, err := s.admin.Open(s.t.Context(), path)
	check(s.t, err)
	defer file.Close()
	data, err := io.ReadAll(file)
	check(s.t, err)
	return data
}

func (s *site) awaitClosed(path string) {
	s.Await(path+" to be closed", func() bool {
		status, err := s.admin.Stat(s.t.Context(), path)
		return err == nil && !status.Open
	})
}

// peer is a connection on which a test says what Hadoop's client would, and what it would not.
type peer struct {
	net.Conn
	t  testing.TB
	in *bufio.Reader
}

func (s *site) dial() *peer {
	socket, err := net.Dial("tcp", s.address)
	check(s.t, err)
	s.t.Cleanup(func() { socket.Close() })
	return &peer{socket, s.t, bufio.NewReader(socket)}
}

func (p *peer) send(b []byte) {
	p.t.Helper()
	_, err := p.Write(b)
	check(p.t, err)
}

func frameOf(callID int32, messages []byte) []byte {
	return endReply(append(protobuf.AppendDelimited(make([]byte, 4), &requestHeader{CallID: callID, ClientID: []byte("sixteen bytes id")}), messages...))
}

// thrown is an exception as a client sees it.
type thrown struct{ replyHeader }

func (e *thrown) Error() string { return e.Class + ": " + e.Message }

func receive[Reply any](p *peer) (reply Reply, err error) {
	var size uint32
	check(p.t, binary.Read(p.in, binary.BigEndian, &size))
	frame := make([]byte, size)
	_, err = io.ReadFull(p.in, frame)
	check(p.t, err)
	var header replyHeader
	body, err := protobuf.Cut(frame, &header)
	if check(p.t, err); header.Status != succeeded {
		return reply, &thrown{header}
	}
	_, err = protobuf.Cut(body, &reply)
	check(p.t, err)
	return reply, nil
}

func (p *peer) sasl(message saslMessage) (saslMessage, error) {
	p.send(frameOf(saslCallID, protobuf.AppendDelimited(nil, &message)))
	return receive[saslMessage](p)
}

// challenge begins SASL, and returns the nonce.
func (p *peer) challenge() string {
	p.send([]byte{'h', 'r', 'p', 'c', rpcVersion, 0, authSASL})
	offer, err := p.sasl(saslMessage{State: saslNegotiate})
	check(p.t, err)
	given, _ := parseDirectives(string(offer.Auths[0].Challenge))
	return given["nonce"]
}

func (p *peer) answer(with *hdfs.Token, nonce string) error {
	d := wire.DigestMD5{Username: base64.StdEncoding.EncodeToString(with.Identifier), Realm: realm, Nonce: nonce, CNonce: "c", URI: "/default"}
	response, _ := d.Answers(with.Password)
	_, err := p.sasl(saslMessage{State: saslInitiate, Token: fmt.Appendf(nil,
		`username=%q,realm="default",nonce=%q,nc=00000001,cnonce="c",digest-uri="/default",response=%s,qop=auth`, d.Username, nonce, response)})
	if err == nil {
		_, err = p.sasl(saslMessage{State: saslResponse})
	}
	return err
}

func (s *site) login(with *hdfs.Token) *peer {
	p := s.dial()
	check(s.t, p.answer(with, p.challenge()))
	return p
}

func (s *site) as(user string) *peer {
	loaded, _ := s.issue(user)
	return s.login(loaded)
}

var lastCallID atomic.Int32

func callOf[Request any](method string, request Request) []byte {
	return frameOf(lastCallID.Add(1), protobuf.AppendDelimited(protobuf.AppendDelimited(nil, &methodHeader{method, clientProtocol}), &request))
}

func call[Reply, Request any](p *peer, method string, request Request) (Reply, error) {
	p.send(callOf(method, request))
	return receive[Reply](p)
}

func must[Reply, Request any](p *peer, method string, request Request) Reply {
	p.t.Helper()
	reply, err := call[Reply](p, method, request)
	check(p.t, err)
	return reply
}

func fails[Request any](p *peer, method string, request Request, class string) {
	p.t.Helper()
	_, err := call[empty](p, method, request)
	expectClass(p.t, err, class)
}

func expectClass(t testing.TB, err error, class string) {
	t.Helper()
	if e, ok := errors.AsType[*thrown](err); !ok || filepath.Ext(e.Class) != "."+class {
		t.Fatalf("got %v, want %s", err, class)
	}
}

func delimited[Message any](p *peer) (message Message) {
	p.t.Helper()
	b, err := readDelimited(p.in)
	check(p.t, err)
	check(p.t, protobuf.Parse(b, &message))
	return message
}

func transfer[Request any](p *peer, op byte, request Request) transferReply {
	p.send(protobuf.AppendDelimited([]byte{0, transferVersion, op}, &request))
	return delimited[transferReply](p)
}

func headerOf(b *locatedBlock) operationHeader { return operationHeader{blockHeader{b.Block, b.Token}} }

const writerName = "DFSClient_1"

var hadoopChunks = chunking{castagnoliCRC32, 512}

func (p *peer) create(name path) wire.FileID {
	return must[just[fileStatus]](p, "create", createRequest{Path: name, Masked: permission{0o644}, Client: writerName, Flags: createFlag}).Value.ID
}

// stream writes a block as Hadoop's client does.
type stream struct {
	*peer
	block   locatedBlock
	written []byte
	seqno   int64
}

func (s *site) openBlock(p *peer, file wire.FileID) *stream {
	w := &stream{peer: s.dial(), block: must[just[locatedBlock]](p, "addBlock", addBlockRequest{writerName, file}).Value}
	if reply := transfer(w.peer, opWriteBlock, writeRequest{headerOf(&w.block), []empty{{}}, stageCreate, hadoopChunks}); reply.Status != transferOK {
		s.t.Fatal(reply.Message)
	}
	return w
}

// packet begins with the chunk that the last one did not fill.
func (w *stream) packet(data []byte, last bool) []byte {
	from := len(w.written)
	if !last {
		from -= from % int(hadoopChunks.Size)
	}
	w.written, w.seqno = append(w.written, data...), w.seqno+1
	return append(appendPacketStart(nil, packetHeader{Offset: int64(from), Seqno: w.seqno, Last: last}, hadoopChunks, w.written[from:]), w.written[from:]...)
}

// await reports whether all packets so far were acknowledged.
func (w *stream) await() bool {
	for {
		if a := delimited[ack](w.peer); a.Statuses[0] != transferOK || a.Seqno == w.seqno {
			return a.Statuses[0] == transferOK
		}
	}
}

func (w *stream) hflush(data []byte) bool {
	w.send(w.packet(data, false))
	return w.await()
}

func (w *stream) mustFlush(data []byte) {
	w.t.Helper()
	if !w.hflush(data) {
		w.t.Fatal("the packet was refused")
	}
}

func (w *stream) end() *extendedBlock {
	if w.send(w.packet(nil, true)); !w.await() {
		w.t.Fatal("the last packet was refused")
	}
	w.block.Block.Length = int64(len(w.written))
	return &w.block.Block
}
