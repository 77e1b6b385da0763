package namespace_test

import (
	"bytes"
	"errors"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

var (
	admin    = &wire.Identity{Name: "root", Role: wire.RoleAdmin}
	nameNode = &wire.Identity{Name: "nn1", Role: wire.RoleNameNode}
	holders  = []wire.NodeName{"dn1", "dn2"}
)

const startOf2027 wire.Time = 1798761600000

// fataler is what testing.T and rapid.T share.
type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

// harness applies edits to a namespace, and keeps them as a log would.
type harness struct {
	t    fataler
	ns   *namespace.Namespace
	now  wire.Time
	log  [][]byte
	txid wire.TxID
	// timed, if set, runs all that would keep other callers waiting.
	timed func(work func())
}

func (h *harness) locked(work func()) {
	if h.timed == nil {
		work()
	} else {
		h.timed(work)
	}
}

func newHarness(t fataler) *harness { return newHarnessAt(t, wire.NewestLevel) }

func newHarnessAt(t fataler, level wire.Level) *harness {
	h := &harness{t: t, now: startOf2027}
	h.ns = namespace.New(level, wire.DefaultPolicy(), wire.TokenKey{ID: 1, Secret: []byte("secret")}, h.now)
	mustApply(h, namespace.Activate, nameNode, &wire.Empty{})
	for _, name := range holders {
		mustApply(h, namespace.Enroll, nameNode, &wire.Node{Name: name})
	}
	return h
}

func (h *harness) replay(data []byte) namespace.Outcome {
	h.t.Helper()
	h.log = append(h.log, data)
	h.txid++
	var outcome namespace.Outcome
	var err error
	h.locked(func() { outcome, err = h.ns.Apply(h.txid, data) })
	if err != nil {
		h.t.Fatalf("%v", err)
	}
	return outcome
}

func apply[R any](h *harness, edit namespace.Edit[R], user *wire.Identity, request *R) (namespace.Outcome, error) {
	h.t.Helper()
	h.now++
	data, err := edit.Encode(h.now, user, request)
	if err != nil {
		h.t.Fatalf("%v", err)
	}
	outcome := h.replay(data)
	if outcome.Error != nil {
		return outcome, outcome.Error
	}
	return outcome, nil
}

func mustApply[R any](h *harness, edit namespace.Edit[R], user *wire.Identity, request *R) namespace.Outcome {
	h.t.Helper()
	outcome, err := apply(h, edit, user, request)
	h.expect(err, nil)
	return outcome
}

// expect fails unless err is of the kind, or both are nil.
func (h *harness) expect(err, kind error) {
	h.t.Helper()
	if !errors.Is(err, kind) {
		h.t.Fatalf("got %v (%s), want %v", err, wire.KindOf(err), kind)
	}
}

func (h *harness) bytesOf(image *namespace.Image) []byte {
	var b bytes.Buffer
	_, err := image.WriteTo(&b)
	h.expect(err, nil)
	return b.Bytes()
}

// restore returns a harness started from an image of the first edits of the log.
func (h *harness) restore(image *namespace.Image, edits int) *harness {
	ns, err := namespace.Load(bytes.NewReader(h.bytesOf(image)))
	h.expect(err, nil)
	return &harness{t: h.t, ns: ns, now: h.now, log: h.log[:edits:edits], txid: wire.TxID(edits)}
}

func (h *harness) reclaim() {
	for h.ns.ReclaimDue() {
		mustApply(h, namespace.Reclaim, nameNode, &namespace.ReclaimRequest{Entries: 2})
	}
}

// client is a user with a session.
type client struct {
	*harness
	user    *wire.Identity
	session wire.SessionID
	seq     uint64
	free    wire.BlockRange
	// around, if set, makes the calls that try is given.
	around func(request wire.Change, send func() error)
}

func (h *harness) connect(user *wire.Identity) *client {
	c := &client{harness: h, user: user, session: wire.SessionID(len(h.log))}
	mustApply(h, namespace.OpenSession, user, &namespace.OpenSessionRequest{Session: c.session})
	return c
}

func call[R any, P interface {
	*R
	wire.Change
}](c *client, edit namespace.Edit[R], request P) (namespace.Outcome, error) {
	c.t.Helper()
	c.seq++
	*request.Call() = wire.CallID{Session: c.session, Seq: c.seq, Acked: c.seq - 1}
	return apply(c.harness, edit, c.user, request)
}

func try[R any, P interface {
	*R
	wire.Change
}](c *client, edit namespace.Edit[R], request P, kind error) namespace.Outcome {
	c.t.Helper()
	var outcome namespace.Outcome
	var err error
	send := func() error {
		outcome, err = call(c, edit, request)
		return err
	}
	if c.around != nil {
		c.around(request, send)
	} else {
		_ = send()
	}
	c.expect(err, kind)
	return outcome
}

// store stands for writing a new block to the DataNodes.
func (c *client) store(length int64) *wire.StoredBlock {
	if c.free.Count == 0 {
		c.free = try(c, namespace.Reserve, &wire.ReserveRequest{Count: 5}, nil).Range
	}
	c.free = wire.BlockRange{First: c.free.First + 1, Count: c.free.Count - 1}
	return &wire.StoredBlock{Block: wire.Block{ID: c.free.First - 1, Stamp: wire.FirstStamp, Length: length}, Nodes: holders}
}

func (c *client) put(path string, length int64) wire.BlockID {
	c.t.Helper()
	block := c.store(length)
	try(c, namespace.Create, &wire.CreateRequest{Path: path, Block: block}, nil)
	return block.ID
}

func (h *harness) expectFate(id wire.BlockID, want namespace.Fate) {
	h.t.Helper()
	if fate, _ := h.ns.Fate(id); fate != want {
		h.t.Fatalf("%v has fate %d, want %d", id, fate, want)
	}
}

func (h *harness) trash(user *wire.Identity, r wire.ListTrashRequest) []wire.TrashItem {
	h.t.Helper()
	reply, err := h.ns.ListTrash(user, &r, h.ns.Policy().TrashPeriod)
	h.expect(err, nil)
	return reply.Items
}
