package namespace

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"dfsctl/node/table"
	"dfsctl/wire"
)

// imageVersion rises when an older dfsctl would misread an image.
const imageVersion = 1

// Image is the namespace at one moment. Equal namespaces write equal bytes: the version, then
// counted lists of msgpack records for the small state, then the tables.
type Image struct {
	head []byte
	err  error
	view *View
}

// storedAnswer is an answer that a session has not acknowledged.
type storedAnswer struct {
	Session wire.SessionID `msgpack:"session"`
	Seq     uint64         `msgpack:"seq"`
	Outcome Outcome        `msgpack:"outcome"`
}

func sortedValues[K cmp.Ordered, V any](m map[K]V) []V {
	values := make([]V, 0, len(m))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		values = append(values, m[key])
	}
	return values
}

func (ns *Namespace) sortedSessions() []*session { return sortedValues(ns.sessions) }

// Image freezes the namespace, in time that does not grow with the number of files.
func (ns *Namespace) Image() *Image {
	sessions := ns.sortedSessions()
	var answers []storedAnswer
	for _, s := range sessions {
		for _, seq := range slices.Sorted(maps.Keys(s.answers)) {
			answers = append(answers, storedAnswer{s.ID, seq, s.answers[seq]})
		}
	}
	image := &Image{head: binary.AppendUvarint(nil, imageVersion), view: ns.Freeze()}
	addRecords(image, []scalars{ns.scalars})
	addRecords(image, ns.principals)
	addRecords(image, ns.history.reigns)
	addRecords(image, ns.history.disowned)
	addRecords(image, sortedValues(ns.nodes))
	addRecords(image, sessions)
	addRecords(image, answers)
	addRecords(image, sortedValues(ns.leases))
	addRecords(image, sortedValues(ns.rules))
	addRecords(image, slices.Concat(sortedValues(ns.snapshots)...))
	return image
}

func addRecords[T any](image *Image, records []T) {
	image.head = binary.AppendUvarint(image.head, uint64(len(records)))
	for i := range records {
		encoded, err := wire.Marshal(&records[i])
		image.head, image.err = wire.AppendBytes(image.head, encoded), cmp.Or(image.err, err)
	}
}

// WriteTo writes the image. It may run beside later edits.
func (image *Image) WriteTo(w io.Writer) (int64, error) {
	if image.err != nil {
		return 0, image.err
	}
	counted := &countingWriter{Writer: w}
	out := bufio.NewWriterSize(counted, 256<<10)
	_, _ = out.Write(image.head) // Flush returns any error
	for _, t := range image.view.tables() {
		t.Save(out)
	}
	err := out.Flush()
	return counted.n, err
}

type countingWriter struct {
	io.Writer
	n int64
}

func (c *countingWriter) Write(p []byte) (int, error) {
	n, err := c.Writer.Write(p)
	c.n += int64(n)
	return n, err
}

// Load reads an image.
func Load(r io.Reader) (*Namespace, error) {
	in := bufio.NewReaderSize(r, 256<<10)
	version, err := binary.ReadUvarint(in)
	if err != nil {
		return nil, err
	}
	if version != imageVersion {
		return nil, wire.Incompatible.Errorf("the image has version %d and this dfsctl reads %d; run a newer one", version, imageVersion)
	}
	ns := empty()
	if err := ns.loadRecords(in); err != nil {
		return nil, fmt.Errorf("reading the image: %w", err)
	}
	for _, t := range ns.tables() {
		if *t, err = table.Load(in); err != nil {
			return nil, fmt.Errorf("reading the image: %w", err)
		}
	}
	if _, err := in.ReadByte(); !errors.Is(err, io.EOF) {
		return nil, cmp.Or(err, errors.New("the image goes on after its last table"))
	}
	if err := ns.verify(); err != nil {
		return nil, wire.Corrupt.Errorf("the image is inconsistent: %v", err)
	}
	return ns, nil
}

func (ns *Namespace) loadRecords(in *bufio.Reader) error {
	l := &recordLoader{in: in}
	owner := func(id wire.SessionID) *session {
		if ns.sessions[id] == nil {
			l.err = fmt.Errorf("session %d is missing", id)
			ns.addSession(&session{ID: id})
		}
		return ns.sessions[id]
	}
	loadRecords(l, func(s *scalars) { ns.scalars = *s })
	loadRecords(l, func(name *string) { ns.principal(*name) })
	loadRecords(l, func(r *reign) { ns.history.reigns = append(ns.history.reigns, *r) })
	loadRecords(l, func(r *wire.BlockRange) { ns.history.disowned = append(ns.history.disowned, *r) })
	loadRecords(l, func(n *NodeRecord) { ns.nodes[n.Name] = *n })
	loadRecords(l, func(s *session) {
		if !s.sound() {
			l.err = fmt.Errorf("session %d has a malformed range", s.ID)
			return
		}
		ns.addSession(s)
	})
	loadRecords(l, func(a *storedAnswer) { owner(a.Session).answers[a.Seq] = a.Outcome })
	loadRecords(l, func(lease *Lease) { ns.leases[lease.File], owner(lease.Session).files[lease.File] = lease, true })
	loadRecords(l, func(r *Rule) { ns.rules[r.Dir] = *r })
	ns.snapshots = snapshotsByRoot{}
	loadRecords(l, func(s *snapshot) { ns.snapshots[s.Root] = append(ns.snapshots[s.Root], *s) })
	return l.err
}

// recordLoader does nothing more after its first error.
type recordLoader struct {
	in  *bufio.Reader
	err error
}

func loadRecords[T any](l *recordLoader, add func(*T)) {
	if l.err != nil {
		return
	}
	var count uint64
	for count, l.err = binary.ReadUvarint(l.in); count > 0 && l.err == nil; count-- {
		var encoded []byte
		if encoded, l.err = table.ReadField(l.in, nil); l.err != nil {
			return
		}
		record := new(T)
		if l.err = wire.UnmarshalStrict(encoded, record); l.err == nil {
			add(record)
		}
	}
}
