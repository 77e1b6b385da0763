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
	lists []frozenList
	view  *View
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
	name   string
	freeze func(ns *Namespace, view *View) frozenList
	load   func(ns *Namespace, encoded []byte) error
}

// frozenList counts and encodes a list's records as they once were.
type frozenList func() (count int, encoded []byte, err error)

// listOf makes a list of the records that copyAll returns. It must share nothing that edits change,
// and leave all that takes time, such as sorting, to the function that it returns.
func listOf[T any](name string, copyAll func(*Namespace, *View) func() []T, add func(*Namespace, *T) error) list {
	freeze := func(ns *Namespace, view *View) frozenList {
		all := copyAll(ns, view)
		return func() (count int, b []byte, err error) {
			records := all()
			for i := range records {
				encoded, err := wire.Marshal(&records[i])
				if err != nil {
					return 0, nil, err
				}
				b = wire.AppendBytes(b, encoded)
			}
			return len(records), b, nil
		}
	}
	return list{name, freeze, func(ns *Namespace, encoded []byte) error {
		record := new(T)
		if err := wire.UnmarshalStrict(encoded, record); err != nil {
			return err
		}
		return add(ns, record)
	}}
}

// lists are in the order of an image. A new one goes at the end.
var lists = []list{
	listOf("scalars", copyScalars,
		func(ns *Namespace, s *scalars) error { ns.scalars = *s; return nil }),
	listOf("principals", func(_ *Namespace, v *View) func() []string { return func() []string { return v.principals } },
		func(ns *Namespace, name *string) error { ns.principal(*name); return nil }),
	listOf("issued", func(ns *Namespace, _ *View) func() []idRange { return copied(ns.history.ranges...) },
		func(ns *Namespace, r *idRange) error { ns.history.ranges = append(ns.history.ranges, *r); return nil }),
	listOf("disowned", func(ns *Namespace, _ *View) func() []wire.BlockRange { return copied(ns.history.disowned...) },
		func(ns *Namespace, r *wire.BlockRange) error {
			ns.history.disowned = append(ns.history.disowned, *r)
			return nil
		}),
	listOf("nodes", func(ns *Namespace, _ *View) func() []NodeRecord { return copiedValues(ns.nodes) },
		func(ns *Namespace, n *NodeRecord) error { ns.nodes[n.Name] = *n; return nil }),
	listOf("sessions", copySessions, (*Namespace).loadSession),
	listOf("answers", copyAnswers, (*Namespace).loadAnswer),
	listOf("leases", copyLeases, (*Namespace).loadLease),
	listOf("placements", func(ns *Namespace, _ *View) func() []Rule { return copiedValues(ns.placements) },
		func(ns *Namespace, r *Rule) error { ns.placements[r.Dir] = *r; return nil }),
	listOf("snapshots", func(_ *Namespace, v *View) func() []snapshot { return v.sortedSnapshots },
		func(ns *Namespace, s *snapshot) error { ns.snapshots.add(*s); return nil }),
	listOf("trash_clock", func(ns *Namespace, _ *View) func() []trashClock {
		return copied(slices.DeleteFunc([]trashClock{ns.trashClock}, func(c trashClock) bool { return c == trashClock{} })...)
	},
		func(ns *Namespace, c *trashClock) error { ns.trashClock = *c; return nil }),
	listOf("memberships", copyMemberships, (*Namespace).loadMembership),
}

func (ns *Namespace) loadSession(s *session) error {
	if !s.sound() {
		return errors.New("a session has a malformed range")
	}
	ns.addSession(s)
	return nil
}

func (ns *Namespace) loadAnswer(a *storedAnswer) error {
	if ns.sessions[a.Session] == nil {
		return fmt.Errorf("session %d is missing", a.Session)
	}
	ns.sessions[a.Session].answers[a.Seq] = a.Outcome
	return nil
}

func (ns *Namespace) loadLease(lease *Lease) error {
	if ns.sessions[lease.Session] == nil {
		return errors.New("a lease's session is missing")
	}
	ns.addLease(lease)
	return nil
}

// Image freezes the namespace. It copies the sessions and leases, and leaves all other work to WriteTo.
func (ns *Namespace) Image() *Image {
	image := &Image{view: ns.Freeze()}
	for _, l := range lists {
		image.lists = append(image.lists, l.freeze(ns, image.view))
	}
	return image
}

// WriteTo writes the image. It may run beside later edits.
func (image *Image) WriteTo(w io.Writer) (int64, error) {
	level, counted := image.view.Level(), &countingWriter{Writer: w}
	out := bufio.NewWriterSize(counted, 256<<10)
	_, _ = out.Write(binary.AppendUvarint(nil, uint64(level))) // Flush returns any error
	for i, encode := range image.lists {
		count, records, err := encode()
		if err != nil {
			return counted.n, err
		}
		var head []byte
		if level > wire.Level1 {
			head = wire.AppendBytes(nil, lists[i].name)
		}
		if count > 0 || level == wire.Level1 && i < level1Lists {
			_, _ = out.Write(binary.AppendUvarint(head, uint64(count)))
			_, _ = out.Write(records)
		}
	}
	if tables := image.view.tables(); level == wire.Level1 {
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
	ns.deriveCodings()
	ns.derivePastIndex()
	ns.deriveValueIDs()
	for key, row := range ns.latest.From(nil) {
		ns.latestByChange.Put(changeKey(key, row), nil)
	}
	for d := range ns.deletions(0) {
		ns.indexDeletion(&d)
	}
	ns.deriveSpares()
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
