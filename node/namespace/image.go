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

// Image is the namespace at one moment. Equal namespaces write equal bytes: the level, then lists of
// msgpack records for the small state, then the tables. From level 2 on, each of these sections comes
// after its name, an empty one is left out, and an empty name ends the image.
type Image struct {
	head []byte
	err  error
	view *View
}

// An image of level 1 has no names, and exactly these first lists and tables.
const level1Lists, level1Tables = 10, 7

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

// list is a section of an image that is made of records.
type list struct {
	name string
	// save appends the records to b, and counts them.
	save func(ns *Namespace, b []byte) ([]byte, int, error)
	load func(ns *Namespace, encoded []byte) error
}

func listOf[T any](name string, all func(*Namespace) []T, add func(*Namespace, *T) error) list {
	save := func(ns *Namespace, b []byte) ([]byte, int, error) {
		records := all(ns)
		b = binary.AppendUvarint(b, uint64(len(records)))
		for i := range records {
			encoded, err := wire.Marshal(&records[i])
			if err != nil {
				return b, 0, err
			}
			b = wire.AppendBytes(b, encoded)
		}
		return b, len(records), nil
	}
	return list{name, save, func(ns *Namespace, encoded []byte) error {
		record := new(T)
		if err := wire.UnmarshalStrict(encoded, record); err != nil {
			return err
		}
		return add(ns, record)
	}}
}

// lists are in the order of an image. A new one goes at the end.
var lists = []list{
	listOf("scalars", func(ns *Namespace) []scalars { return []scalars{ns.scalars} },
		func(ns *Namespace, s *scalars) error { ns.scalars = *s; return nil }),
	listOf("principals", func(ns *Namespace) []string { return ns.principals },
		func(ns *Namespace, name *string) error { ns.principal(*name); return nil }),
	listOf("issued", func(ns *Namespace) []idRange { return ns.history.ranges },
		func(ns *Namespace, r *idRange) error { ns.history.ranges = append(ns.history.ranges, *r); return nil }),
	listOf("disowned", func(ns *Namespace) []wire.BlockRange { return ns.history.disowned },
		func(ns *Namespace, r *wire.BlockRange) error {
			ns.history.disowned = append(ns.history.disowned, *r)
			return nil
		}),
	listOf("nodes", func(ns *Namespace) []NodeRecord { return sortedValues(ns.nodes) },
		func(ns *Namespace, n *NodeRecord) error { ns.nodes[n.Name] = *n; return nil }),
	listOf("sessions", (*Namespace).sortedSessions, (*Namespace).loadSession),
	listOf("answers", (*Namespace).storedAnswers, (*Namespace).loadAnswer),
	listOf("leases", func(ns *Namespace) []*Lease { return sortedValues(ns.leases) }, (*Namespace).loadLease),
	listOf("placements", func(ns *Namespace) []Rule { return sortedValues(ns.placements) },
		func(ns *Namespace, r *Rule) error { ns.placements[r.Dir] = *r; return nil }),
	listOf("snapshots", func(ns *Namespace) []snapshot { return slices.Concat(sortedValues(ns.snapshots)...) },
		func(ns *Namespace, s *snapshot) error {
			ns.snapshots[s.Root] = append(ns.snapshots[s.Root], *s)
			return nil
		}),
	listOf("trash_clock", func(ns *Namespace) []trashClock {
		return slices.DeleteFunc([]trashClock{ns.trashClock}, func(c trashClock) bool { return c == trashClock{} })
	},
		func(ns *Namespace, c *trashClock) error { ns.trashClock = *c; return nil }),
}

func (ns *Namespace) storedAnswers() (answers []storedAnswer) {
	for _, s := range ns.sortedSessions() {
		for _, seq := range slices.Sorted(maps.Keys(s.answers)) {
			answers = append(answers, storedAnswer{s.ID, seq, s.answers[seq]})
		}
	}
	return answers
}

func (ns *Namespace) loadSession(s **session) error {
	if *s == nil || !(*s).sound() {
		return errors.New("a session has a malformed range")
	}
	ns.addSession(*s)
	return nil
}

func (ns *Namespace) loadAnswer(a *storedAnswer) error {
	if ns.sessions[a.Session] == nil {
		return fmt.Errorf("session %d is missing", a.Session)
	}
	ns.sessions[a.Session].answers[a.Seq] = a.Outcome
	return nil
}

func (ns *Namespace) loadLease(l **Lease) error {
	lease := *l
	if lease == nil || ns.sessions[lease.Session] == nil {
		return errors.New("a lease's session is missing")
	}
	ns.leases[lease.File], ns.sessions[lease.Session].files[lease.File] = lease, true
	return nil
}

// Image freezes the namespace, in time that does not grow with the number of files.
func (ns *Namespace) Image() *Image {
	image := &Image{head: binary.AppendUvarint(nil, uint64(ns.Level())), view: ns.Freeze()}
	for i, l := range lists {
		head := image.head
		if ns.Level() > wire.Level1 {
			head = wire.AppendBytes(head, l.name)
		}
		head, records, err := l.save(ns, head)
		if image.err = cmp.Or(image.err, err); records > 0 || ns.Level() == wire.Level1 && i < level1Lists {
			image.head = head
		}
	}
	return image
}

// WriteTo writes the image. It may run beside later edits.
func (image *Image) WriteTo(w io.Writer) (int64, error) {
	if image.err != nil {
		return 0, image.err
	}
	counted := &countingWriter{Writer: w}
	out := bufio.NewWriterSize(counted, 256<<10)
	_, _ = out.Write(image.head) // Flush returns any error
	if tables := image.view.tables(); image.view.Level() == wire.Level1 {
		for _, t := range tables[:level1Tables] {
			t.Save(out)
		}
	} else {
		for _, t := range tables {
			if t.Len() > 0 {
				_, _ = out.Write(wire.AppendBytes(nil, t.name))
				t.Save(out)
			}
		}
		_, _ = out.Write(wire.AppendBytes(nil, ""))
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

// Load reads an image of this level or an earlier one.
func Load(r io.Reader) (*Namespace, error) {
	in := bufio.NewReaderSize(r, 256<<10)
	level, err := binary.ReadUvarint(in)
	if err != nil {
		return nil, err
	}
	if level < uint64(wire.Level1) || level > uint64(wire.NewestLevel) {
		return nil, wire.Incompatible.Errorf("the image has format level %d and this dfsctl reads up to %d; run a newer one", level, wire.NewestLevel)
	}
	ns := empty()
	ns.snapshots = snapshotsByRoot{}
	if wire.Level(level) == wire.Level1 {
		err = ns.loadLevel1(in)
	} else {
		err = ns.loadSections(in)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the image: %w", err)
	}
	if _, err := in.ReadByte(); !errors.Is(err, io.EOF) {
		return nil, cmp.Or(err, errors.New("the image goes on after its last table"))
	}
	if ns.level = ns.Settings.Level; ns.Level() != wire.Level(level) {
		return nil, wire.Corrupt.Errorf("the image is inconsistent: it has format level %d, and its settings have %d", level, ns.Level())
	}
	if err := ns.verify(); err != nil {
		return nil, wire.Corrupt.Errorf("the image is inconsistent: %v", err)
	}
	ns.deriveHeights()
	for d := range ns.deletions(0) {
		ns.indexDeletion(&d)
	}
	return ns, nil
}

func (ns *Namespace) loadLevel1(in *bufio.Reader) error {
	for _, l := range lists[:level1Lists] {
		if err := ns.loadSection(l.name, in); err != nil {
			return err
		}
	}
	for _, t := range ns.tables()[:level1Tables] {
		if err := ns.loadSection(t.name, in); err != nil {
			return err
		}
	}
	return nil
}

func (ns *Namespace) loadSections(in *bufio.Reader) error {
	for {
		name, err := table.ReadField(in, nil)
		if err != nil || len(name) == 0 {
			return err
		}
		if err := ns.loadSection(string(name), in); err != nil {
			return err
		}
	}
}

func (ns *Namespace) loadSection(name string, in *bufio.Reader) (err error) {
	for _, t := range ns.tables() {
		if t.name == name {
			*t.Table, err = table.Load(in)
			return err
		}
	}
	i := slices.IndexFunc(lists, func(l list) bool { return l.name == name })
	if i < 0 {
		return wire.Incompatible.Errorf("it has a section %.40q, which this dfsctl does not know; run a newer one", name)
	}
	count, err := binary.ReadUvarint(in)
	for ; count > 0 && err == nil; count-- {
		var encoded []byte
		if encoded, err = table.ReadField(in, nil); err == nil {
			err = lists[i].load(ns, encoded)
		}
	}
	return err
}
