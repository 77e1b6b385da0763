package metacopy

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"dfsctl/node/disk"
	"dfsctl/node/journal"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

const (
	askTimeout = 5 * time.Second
	askAtOnce  = 64
)

// Place is where a copy may be.
type Place interface {
	fmt.Stringer
	ask(context.Context) (holding, error)
	read(ctx context.Context, head *signed, offset int64) ([]byte, error)
}

// holding is what a place says that it has.
type holding struct {
	head    []byte
	earlier [][]byte
	revoked wire.Revocations
}

// AtDataNode is the running DataNode at an address. The credentials are those of the pool.
func AtDataNode(pool *rpc.Pool, credentials *wire.Credentials, address string) Place {
	return remote{pool, credentials, wire.Endpoint{Address: address, Role: wire.RoleDataNode}}
}

type remote struct {
	pool        *rpc.Pool
	credentials *wire.Credentials
	node        wire.Endpoint
}

func (r remote) String() string { return r.node.Address }

// ask believes only revocations that a NameNode signed, or any DataNode could have every copy refused.
func (r remote) ask(ctx context.Context) (holding, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	state, signed, err := call(ctx, r.pool, r.node, wire.GetMetadataCopy, &wire.GetMetadataCopyRequest{Revocations: true}, nil)
	found := holding{head: state.Head, earlier: state.Earlier[:min(len(state.Earlier), maxEarlier)]}
	if record, _, err := r.credentials.OpenRevocations(signed); err == nil {
		found.revoked = wire.Revocations{}.With(record.Revoked...)
	}
	return found, err
}

func (r remote) read(ctx context.Context, head *signed, offset int64) ([]byte, error) {
	_, data, err := call(ctx, r.pool, r.node, wire.ReadMetadataCopy, &wire.ReadMetadataCopyRequest{Copy: head.Copy, Offset: offset}, nil)
	return data, err
}

// OnVolume is a volume on this machine. Its DataNode need not run.
func OnVolume(fsys disk.FS, dir string) Place { return local{folderOf(fsys, dir)} }

type local struct{ folder folder }

func (l local) String() string { return l.folder.dir }

func (l local) ask(context.Context) (found holding, err error) {
	head, err := l.folder.head()
	if head != nil {
		found.head = head.raw
	}
	kept, unlisted := l.folder.earlier()
	for _, e := range kept {
		found.earlier = append(found.earlier, e.last.raw)
	}
	return found, cmp.Or(err, unlisted)
}

func (l local) read(ctx context.Context, head *signed, offset int64) ([]byte, error) {
	data, err := l.folder.read(head, offset)
	return data, cmp.Or(ctx.Err(), err)
}

// Finding is what one place has as its current copy, or one copy that it has kept.
type Finding struct {
	Place Place
	// Head is that of its copy, as a NameNode signed it. It is nil if the place has none.
	Head *Header
	// Err is why the place could not be asked, or why its copy is refused.
	Err error
	// Kept means that the place itself knows the copy to be superseded. Earlier is also set if only another place shows that.
	Kept, Earlier bool

	head    *signed
	revoked wire.Revocations
}

// Survey asks each place for the heads of its copies, which needs no key. The newest comes first.
func Survey(ctx context.Context, trust Trust, places []Place) []Finding {
	byPlace := make([][]Finding, len(places))
	var asking errgroup.Group
	asking.SetLimit(askAtOnce)
	for i, place := range places {
		asking.Go(func() error {
			found, err := place.ask(ctx)
			add := func(f Finding, head []byte) {
				if f.Err == nil && len(head) > 0 {
					if f.head, f.Err = trust.head(head); f.Err == nil {
						f.Head = &f.head.Header
					}
				}
				byPlace[i] = append(byPlace[i], f)
			}
			add(Finding{Place: place, Err: err, revoked: found.revoked}, found.head)
			for _, head := range found.earlier {
				add(Finding{Place: place, Kept: true}, head)
			}
			return nil
		})
	}
	_ = asking.Wait() // each finding has its own error
	findings := slices.Concat(byPlace...)
	slices.SortStableFunc(findings, func(a, b Finding) int {
		if a.Head == nil || b.Head == nil {
			return compareBools(b.Head != nil, a.Head != nil)
		}
		return b.Head.Whole.Compare(*a.Head.Whole)
	})
	latest := map[wire.ClusterID]uint64{}
	for i, f := range findings {
		if f.Head != nil {
			latest[f.Head.Cluster] = max(latest[f.Head.Cluster], f.Head.Whole.Epoch)
			findings[i].Earlier = f.Kept || f.Head.Whole.Epoch < latest[f.Head.Cluster]
		}
	}
	return findings
}

// Copy is a copy that has been verified and opened.
type Copy struct {
	Finding
	// Image is the bytes of an image's file.
	Image   []byte
	edits   [][]byte
	signers []signer
}

// Edits gives visit the entries after the image, in order.
func (c *Copy) Edits(visit func(journal.Entry) error) error {
	last := c.head.Image
	for _, content := range c.edits {
		err := eachEntry(content, func(entry journal.Entry) error {
			if last++; entry.TxID != last {
				return wire.Corrupt.Errorf("the copy lacks transaction %d", last)
			}
			return visit(entry)
		})
		if err != nil {
			return err
		}
	}
	if last != c.head.through() {
		return wire.Corrupt.Errorf("the copy ends at transaction %d, and should at %d", last, c.head.through())
	}
	return nil
}

// Recover returns the newest sound copy, and what each place has, also when it fails. It reads every current copy,
// because an older one may show that the signer of a newer one was revoked.
func Recover(ctx context.Context, authority wire.Authority, places []Place) (*Copy, []Finding, error) {
	return recoverBest(ctx, authority, places, func(f Finding) bool { return !f.Kept }, func(_, _ *Copy) bool { return false })
}

// RecoverEarlier is Recover for a copy from before a restore: the one that ends at txid or, if that is 0, has the most transactions.
func RecoverEarlier(ctx context.Context, authority wire.Authority, places []Place, txid wire.TxID) (*Copy, []Finding, error) {
	return recoverBest(ctx, authority, places,
		func(f Finding) bool { return f.Earlier && (txid == 0 || f.Head.Whole.Mark.TxID == txid) },
		func(older, newer *Copy) bool { return older.Head.Whole.Mark.TxID > newer.Head.Whole.Mark.TxID })
}

func recoverBest(ctx context.Context, authority wire.Authority, places []Place, wanted func(Finding) bool, beats func(older, newer *Copy) bool) (*Copy, []Finding, error) {
	o, err := newOpener(authority)
	if err != nil {
		return nil, nil, err
	}
	findings := Survey(ctx, o.Trust, places)
	copies := make([]*Copy, len(findings))
	for i := range findings {
		if f := &findings[i]; f.Head != nil && (!f.Kept || wanted(*f)) {
			copies[i], f.Err = o.fetch(ctx, f)
		}
	}
	if ctx.Err() != nil { // or an older copy would pass for the newest
		return nil, nil, ctx.Err()
	}
	refuseRetired(findings, wire.AuthorityIDOf(o.authorities[0]))
	var best *Copy
	for i, c := range copies {
		if c == nil || findings[i].Err != nil || !wanted(c.Finding) {
			continue
		}
		switch findings[i].Err = checkSigners(c.signers, findings); {
		case findings[i].Err != nil:
		case best == nil:
			best = c
		case c.Head.Cluster != best.Head.Cluster:
			return nil, findings, wire.Incompatible.Errorf("%v has a copy of cluster %s, and %v of cluster %s; name the DataNodes of only one",
				best.Place, best.Head.Cluster, c.Place, c.Head.Cluster)
		case beats(c, best):
			best = c
		}
	}
	if best == nil {
		return nil, findings, wire.NotFound.Errorf("no sound copy of the metadata was found")
	}
	return best, findings, nil
}

func checkSigners(signers []signer, findings []Finding) error {
	for _, f := range findings {
		for _, s := range signers {
			if f.revoked.Ends(s.Name, s.Serial) {
				return wire.Unauthenticated.Errorf("it was signed by %s, whose certificate is revoked, according to %v", s.Name, f.Place)
			}
		}
	}
	return nil
}

// fetch also adds to f the revocations that the copy lists, even if it then proves damaged.
func (o *opener) fetch(ctx context.Context, f *Finding) (*Copy, error) {
	c := &Copy{Finding: *f}
	err := walk(&placeReader{read: func(offset int64) ([]byte, error) { return f.Place.read(ctx, f.head, offset) }}, f.head, func(s *signed, body []byte) error {
		who, err := o.verify(s)
		if err != nil {
			return err
		}
		if !slices.Contains(c.signers, who) {
			c.signers = append(c.signers, who)
		}
		content, err := o.open(s, body)
		if err != nil {
			return err
		}
		switch s.Kind {
		case kindImage:
			c.Image = append(c.Image, content...)
		case kindEdits:
			c.edits = append(c.edits, content)
		case kindRevocations:
			var listed wire.Revocations
			err = wire.UnmarshalStrict(content, &listed)
			f.revoked = f.revoked.With(listed...)
		default:
			err = wire.Incompatible.Errorf("it has a piece of the kind %q, which needs a newer dfsctl", s.Kind)
		}
		return err
	})
	if err == nil {
		err = c.Edits(func(journal.Entry) error { return nil })
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

// placeReader reads a copy from its start.
type placeReader struct {
	read   func(offset int64) ([]byte, error)
	offset int64
	unread []byte
}

func (r *placeReader) Read(p []byte) (n int, err error) {
	if len(r.unread) == 0 {
		if r.unread, err = r.read(r.offset); len(r.unread) == 0 || err != nil {
			return 0, cmp.Or(err, io.EOF)
		}
		r.offset += int64(len(r.unread))
	}
	n = copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
