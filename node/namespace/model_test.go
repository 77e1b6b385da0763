package namespace_test

import (
	"bytes"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// The model is a map from paths to files, with each rule said in the plainest way.
type (
	modelFile struct {
		dir         bool
		target      string // of a symbolic link
		mode        wire.Mode
		replication int
		blocks      []wire.Block
		// writing is the open file's ID, and extendable says that its last block may grow.
		writing                     wire.FileID
		sealed, extendable, written bool
		// eves means that the user eve owns it.
		eves, protected bool
		// cloned means that it got blocks that another file had too.
		cloned bool
		// copies, in a snapshot or a pin, is the replication below which no block may fall.
		copies int
		labels
		// snapshots are copies of the directory's tree, with the directory at "/".
		snapshots map[string]tree
	}
	tree map[string]*modelFile

	modelDeletion struct {
		id    wire.TrashID
		files tree
	}
)

func (f *modelFile) size() (size int64) {
	for _, b := range f.blocks {
		size += b.Length
	}
	return size
}

func within(p, top string) bool {
	return p == top || strings.HasPrefix(p, strings.TrimSuffix(top, "/")+"/")
}

// take removes and returns the subtree at top.
func (t tree) take(top string) tree {
	taken := tree{}
	for p, f := range t {
		if within(p, top) {
			taken[p] = f
			delete(t, p)
		}
	}
	return taken
}

func (t tree) children(dir string) (names []string) {
	for p := range t {
		if p != "/" && path.Dir(p) == dir {
			names = append(names, path.Base(p))
		}
	}
	slices.Sort(names)
	return names
}

// graft adds a subtree that was at from, at to, with any missing parents.
func (t tree) graft(files tree, from, to string) {
	for dir := path.Dir(to); t[dir] == nil; dir = path.Dir(dir) {
		t[dir] = &modelFile{dir: true, mode: 0o755}
	}
	for p, f := range files {
		t[to+strings.TrimPrefix(p, from)] = f
	}
}

// blocked returns NotDirectory if a file lies on the way to p, and IsLink if a link does.
func (t tree) blocked(p string) error {
	for dir := path.Dir(p); dir != "/"; dir = path.Dir(dir) {
		if f := t[dir]; f != nil && !f.dir {
			return first(f.followed(), wire.NotDirectory)
		}
	}
	return nil
}

func (t tree) missing(p string) error { return first(t.blocked(p), when(t[p] == nil, wire.NotFound)) }

func (t tree) notClosedFile(p string) error {
	if err := t.missing(p); err != nil {
		return err
	}
	return first(t[p].followed(), when(t[p].dir, wire.IsDirectory), when(t[p].writing != 0, wire.Busy))
}

func (t tree) cannotReplace(p string, withDir, overwrite bool) error {
	old := t[p]
	if old == nil {
		return t.blocked(p)
	}
	return first(when(old.dir && !withDir, wire.IsDirectory), when(!overwrite, wire.Exists), when(withDir && !old.dir, wire.NotDirectory),
		when(len(t.children(p)) > 0, wire.NotEmpty), when(old.writing != 0, wire.Busy), t.guarded(p, true))
}

func when(condition bool, kind wire.Kind) error {
	if condition {
		return kind
	}
	return nil
}

func first(errs ...error) error {
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return errs[i]
	}
	return nil
}

// machine runs random calls against both the namespace and the model.
type machine struct {
	*client
	files tree
	trash []modelDeletion
	// committed is every block that was ever in a file.
	committed              map[wire.BlockID]bool
	everSnapped, uploading bool
	// image is a checkpoint of the first imageEdits edits.
	image      *namespace.Image
	imageEdits int
	// pins are copies of files, and versions the last that each file was seen to have.
	pins     map[wire.PinID]*modelFile
	versions map[wire.FileID]wire.FileStatus
	// replaced are the blocks that are kept for the readers of rewritten files.
	replaced []wire.Block
	waited   time.Duration
	// everShared means that a block may have had several holders.
	everShared         bool
	firstTrashAtLevel2 wire.TrashID
	space              spaceModel
	coded              codings
	// reweighed is the namespace's ReweighAfter at the last search.
	reweighed wire.TxID
}

func anyPath(t *rapid.T) string {
	return "/" + strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "é c"}), 1, 3).Draw(t, "path"), "/")
}

// somePath mostly draws a path that exists.
func (m *machine) somePath(t *rapid.T) string {
	if existing := slices.Sorted(maps.Keys(m.files))[1:]; len(existing) > 0 && rapid.IntRange(0, 4).Draw(t, "existing") > 0 {
		return rapid.SampledFrom(existing).Draw(t, "path")
	}
	return anyPath(t)
}

func (m *machine) newBlock(t *rapid.T) *wire.StoredBlock {
	return m.store(rapid.Int64Range(1, 100).Draw(t, "length"))
}

func (m *machine) discard(p string, skipTrash bool, outcome namespace.Outcome) {
	if m.files[p] == nil {
		return
	}
	m.files[p].writing = 0
	if taken := m.files.take(p); !skipTrash {
		m.trash = append(m.trash, modelDeletion{outcome.Trash, taken})
	}
}

func (m *machine) Mkdir(t *rapid.T) {
	r := &wire.MkdirRequest{Path: anyPath(t), Mode: 0o700, Parents: rapid.Bool().Draw(t, "parents")}
	old := m.files[r.Path]
	want := first(m.files.blocked(r.Path), when(r.Parents && old.followed() != nil, wire.IsLink), when(old != nil && (!old.dir || !r.Parents), wire.Exists),
		when(!r.Parents && m.files[path.Dir(r.Path)] == nil, wire.NotFound))
	if try(m.client, namespace.Mkdir, r, want); want == nil && old == nil {
		m.files.graft(tree{"": {dir: true, mode: 0o700}}, "", r.Path)
	}
}

func (m *machine) Create(t *rapid.T) {
	r := &wire.CreateRequest{
		Path: anyPath(t), Kind: rapid.SampledFrom([]wire.CreateKind{wire.CreateWhole, wire.CreateStream, wire.CreateUpload}).Draw(t, "kind"),
		Overwrite: rapid.Bool().Draw(t, "overwrite"), SkipTrash: rapid.Bool().Draw(t, "skip trash"),
	}
	file := &modelFile{mode: 0o644, replication: 3}
	if r.Kind == wire.CreateWhole && rapid.Bool().Draw(t, "bytes") {
		r.Block = m.newBlock(t)
		file.blocks = []wire.Block{r.Block.Block}
	}
	old := m.files[r.Path]
	r.NoFollow = old.followed() != nil && rapid.Bool().Draw(t, "no follow")
	want := first(when(r.Overwrite && !r.NoFollow && old.followed() != nil, wire.IsLink), m.files.cannotReplace(r.Path, false, r.Overwrite))
	outcome := try(m.client, namespace.Create, r, want)
	if want != nil {
		return
	}
	switch r.Kind {
	case wire.CreateStream:
		file.writing = outcome.File.ID
	case wire.CreateUpload:
		m.uploading = true
		defer func() { m.uploading = false }()
		for range rapid.IntRange(0, 4).Draw(t, "blocks") {
			block := m.newBlock(t)
			try(m.client, namespace.Commit, &wire.CommitRequest{File: outcome.File.ID, Block: block}, nil)
			file.blocks, m.committed[block.ID] = append(file.blocks, block.Block), true
		}
		m.compareTree(m.files, "", "/")
		if rapid.Bool().Draw(t, "abandon") {
			try(m.client, namespace.Abandon, &wire.AbandonRequest{File: outcome.File.ID}, nil)
			return
		}
		outcome = try(m.client, namespace.Commit, &wire.CommitRequest{File: outcome.File.ID, Close: true}, nil)
	case wire.CreateWhole:
	}
	if old != nil && old.target == "" && m.ns.Level() > wire.Level1 {
		file.mode, file.eves = old.mode, old.eves
	}
	m.discard(r.Path, r.SkipTrash, outcome)
	m.files.graft(tree{"": file}, "", r.Path)
}

func (m *machine) Append(t *rapid.T) { m.open(t, m.somePath(t)) }

func (m *machine) open(t *rapid.T, p string) {
	want := m.files.notClosedFile(p)
	outcome := try(m.client, namespace.Append, &wire.AppendRequest{Path: p}, want)
	if want != nil {
		return
	}
	file := m.files[p]
	file.writing, file.written, file.extendable = outcome.File.ID, false, len(file.blocks) > 0 && !file.sealed
	if m.ns.Level() > wire.Level1 && file.extendable {
		// A snapshot may also hold a file that was moved in after it was taken.
		last := file.blocks[len(file.blocks)-1].ID
		file.sealed = m.heldElsewhere(file, last) || !m.coded[last].Code.IsZero() || m.everSnapped && outcome.File.Last == nil
		file.extendable = !file.sealed
	}
	if (outcome.File.Last != nil) != file.extendable || outcome.File.Size != file.size() {
		t.Fatalf("opened as %+v, but the model has %+v", outcome.File, file)
	}
}

func (m *machine) Write(t *rapid.T) {
	file := m.files[m.somePath(t)]
	if file == nil || file.writing == 0 {
		t.Skip()
	}
	r := &wire.CommitRequest{File: file.writing, Close: rapid.Bool().Draw(t, "close")}
	if file.extendable && rapid.Bool().Draw(t, "extend") {
		last := &file.blocks[len(file.blocks)-1]
		last.Stamp = try(m.client, namespace.Restamp, &wire.RestampRequest{File: file.writing, Block: last.ID}, nil).Stamp
		last.Length += 7
		r.Block = &wire.StoredBlock{Block: *last, Nodes: holders}
	} else {
		r.Block = m.newBlock(t)
		file.blocks, file.sealed, file.extendable = append(file.blocks, r.Block.Block), false, true
	}
	file.written = true
	if try(m.client, namespace.Commit, r, nil); r.Close {
		file.writing = 0
	}
}

func (m *machine) Rename(t *rapid.T) {
	r := &wire.RenameRequest{From: m.somePath(t), To: anyPath(t), Overwrite: rapid.Bool().Draw(t, "overwrite")}
	want := first(m.files.missing(r.From), m.files.guarded(r.From, false), when(within(r.To, r.From), wire.Invalid))
	if want == nil {
		want = first(m.files.cannotReplace(r.To, m.files[r.From].dir, r.Overwrite), when(m.files[path.Dir(r.To)] == nil, wire.NotFound))
	}
	if outcome := try(m.client, namespace.Rename, r, want); want == nil {
		m.discard(r.To, false, outcome)
		m.files.graft(m.files.take(r.From), r.From, r.To)
	}
}

func (m *machine) Delete(t *rapid.T) {
	r := &wire.DeleteRequest{Path: m.somePath(t), Recursive: rapid.Bool().Draw(t, "recursive"), SkipTrash: rapid.Bool().Draw(t, "skip trash")}
	want := first(m.files.missing(r.Path), m.files.guarded(r.Path, true), when(!r.Recursive && len(m.files.children(r.Path)) > 0, wire.NotEmpty))
	if outcome := try(m.client, namespace.Delete, r, want); want == nil {
		m.discard(r.Path, r.SkipTrash, outcome)
	}
}

func (m *machine) Restore(t *rapid.T) {
	r := &wire.RestoreTrashRequest{Path: anyPath(t), To: anyPath(t)}
	var from *modelDeletion
	for i := range m.trash {
		if m.trash[i].files[r.Path] != nil {
			from = &m.trash[i]
		}
	}
	if r.ID = m.ns.FindInTrash(m.user, r.Path); from != nil && r.ID != from.id {
		t.Fatalf("found deletion %d, want %d", r.ID, from.id)
	}
	want := first(when(from == nil, wire.NotFound), m.files.blocked(r.To), when(m.files[r.To] != nil, wire.Exists))
	inPlace := r.Path == r.To && m.ns.Level() > wire.Level1
	if inPlace && want == nil && from.id < m.firstTrashAtLevel2 && m.files[path.Dir(slices.Min(slices.Collect(maps.Keys(from.files))))] == nil {
		want = wire.NotFound
	}
	replaced := slices.ContainsFunc(m.harness.trash(admin, wire.ListTrashRequest{}), func(item wire.TrashItem) bool { return item.ID == r.ID && item.Replaced })
	var newer wire.Mode = 0o777 // of the file that may have replaced it
	if file := m.files[r.Path]; file != nil {
		newer = file.mode
	}
	if try(m.client, namespace.RestoreTrash, r, want); want == nil {
		before := maps.Clone(m.files)
		m.files.graft(from.files.take(r.Path), r.Path, r.To)
		// An older version stays closed if the file that has its name is the one that replaced it, which the model does not know.
		if file := m.files[r.To]; replaced && file.target == "" && m.stat(r.To).Mode == closedLike(file.mode, newer) {
			file.mode = closedLike(file.mode, newer)
		}
		for p := r.To; inPlace && before[p] == nil; p = path.Dir(p) { // other tests say which rights these get
			status, _ := m.ns.Lstat(admin, p)
			m.files[p].mode, m.files[p].eves = status.Mode, status.Owner == eve.Name
			if p != r.To {
				m.files[p].labels = m.labelsAt(p)
			}
		}
		m.trash = slices.DeleteFunc(m.trash, func(d modelDeletion) bool { return len(d.files) == 0 })
	}
}

func (m *machine) EmptyTrash(t *rapid.T) {
	if removed := try(m.client, namespace.EmptyTrash, &wire.EmptyTrashRequest{}, nil).Removed; removed != len(m.trash) {
		t.Fatalf("removed %d of %d", removed, len(m.trash))
	}
	m.trash = nil
}

func (m *machine) Truncate(t *rapid.T) {
	m.truncate(m.somePath(t), rapid.Int64Range(0, 150).Draw(t, "length"))
}

func (m *machine) truncate(p string, length int64) {
	r := &wire.TruncateRequest{Path: p, Length: length}
	file, want := m.files[r.Path], m.files.notClosedFile(r.Path)
	if want == nil {
		want = when(r.Length > file.size(), wire.Invalid)
	}
	outcome := try(m.client, namespace.Truncate, r, want)
	if want == nil && file.size() > length && m.ns.Level() > wire.Level1 {
		m.trash, m.everShared = append(m.trash, modelDeletion{outcome.Trash, tree{p: file.clone()}}), true
	}
	for want == nil && file.size() > r.Length {
		file.sealed = true
		last := &file.blocks[len(file.blocks)-1]
		if last.Length -= file.size() - r.Length; last.Length <= 0 {
			file.blocks = file.blocks[:len(file.blocks)-1]
		}
	}
}

func (m *machine) Concat(t *rapid.T) {
	r := &wire.ConcatRequest{Target: m.somePath(t), Sources: []string{m.somePath(t), m.somePath(t)}[:rapid.IntRange(1, 2).Draw(t, "sources")]}
	want := m.files.notClosedFile(r.Target)
	for i, source := range r.Sources {
		want = first(want, m.files.notClosedFile(source), when(source == r.Target || slices.Contains(r.Sources[:i], source), wire.Invalid))
	}
	if try(m.client, namespace.Concat, r, want); want != nil {
		return
	}
	for _, p := range r.Sources {
		if m.ns.Level() > wire.Level1 && len(m.files[p].blocks) > 0 {
			m.files[r.Target].mode = closedLike(m.files[r.Target].mode, m.files[p].mode)
		}
		if target, source := m.files[r.Target], m.files.take(p)[p]; len(source.blocks) > 0 {
			target.blocks, target.sealed = append(target.blocks, source.blocks...), source.sealed
			target.cloned = target.cloned || source.cloned
		}
	}
}

func (m *machine) SetAttributes(t *rapid.T) {
	mode := wire.Mode(rapid.IntRange(0, 0o1777).Draw(t, "mode"))
	r := &wire.SetAttributesRequest{Path: m.somePath(t), Attributes: wire.Attributes{Mode: &mode, Replication: rapid.IntRange(0, 4).Draw(t, "replication")}}
	file := m.files[r.Path]
	want := first(m.files.missing(r.Path), file.followed(), when(file != nil && file.dir && r.Replication > 0, wire.IsDirectory))
	if try(m.client, namespace.SetAttributes, r, want); want == nil {
		if file.mode = mode; r.Replication > 0 {
			file.replication = r.Replication
		}
	}
}

// Retry makes a change and sends it again, as a client does that missed the reply.
func (m *machine) Retry(t *rapid.T) {
	r := &wire.DeleteRequest{Path: m.somePath(t), Recursive: true}
	answer := try(m.client, namespace.Delete, r, first(m.files.missing(r.Path), m.files.guarded(r.Path, true)))
	if answer.Error == nil {
		m.discard(r.Path, false, answer)
	}
	sent := m.log[len(m.log)-1]
	if rapid.Bool().Draw(t, "restart") {
		m.Restart(t)
	}
	if again := m.replay(sent); !reflect.DeepEqual(again, answer) {
		t.Fatalf("the retry got %+v after %+v", again, answer)
	}
}

// Vanish ends the session as its expiry would.
func (m *machine) Vanish(*rapid.T) {
	mustApply(m.harness, namespace.CloseSession, nameNode, &wire.SessionRequest{Session: m.session})
	try(m.client, namespace.Mkdir, &wire.MkdirRequest{Path: "/late"}, wire.SessionExpired)
	for _, file := range m.everyFile() {
		file.writing = 0
	}
	clear(m.pins)
	m.client = m.connect(admin)
	m.around = m.policeQuotas
}

// Checkpoint freezes an image, which is written only at the next restart, after further edits.
func (m *machine) Checkpoint(*rapid.T) { m.image, m.imageEdits = m.ns.Image(), len(m.log) }

func (m *machine) Restart(t *rapid.T) {
	restarted := m.restore(m.image, m.imageEdits)
	for _, data := range m.log[m.imageEdits:] {
		restarted.replay(data)
	}
	if !bytes.Equal(m.bytesOf(restarted.ns.Image()), m.bytesOf(m.ns.Image())) {
		t.Fatalf("the image and its edits gave another namespace")
	}
	*m.harness = *restarted
	mustApply(m.harness, namespace.Activate, nameNode, &wire.Empty{})
}

func (m *machine) everyFile() []*modelFile {
	all := slices.Collect(maps.Values(m.files))
	for _, d := range m.trash {
		all = slices.AppendSeq(all, maps.Values(d.files))
	}
	return all
}

func (m *machine) Check(t *rapid.T) {
	m.followCoding()
	m.compareTrashUse()
	m.compareTree(m.files, "", "/")
	m.reclaim()
	m.compareCodings()
	m.compareUnique()
	held := map[wire.BlockID]bool{}
	for _, file := range m.everyFile() {
		for i, b := range file.blocks {
			held[b.ID], m.committed[b.ID] = true, true
			info, _ := m.ns.Block(b.ID)
			open := file.writing != 0 && file.written && i == len(file.blocks)-1
			// Only another holder makes a truncated block keep its length, or a block more copies than its file asks for.
			shared := m.everSnapped || m.everShared
			copies := info.Replication == file.replication || shared && m.ns.Level() > wire.Level1 && info.Replication >= min(file.replication, 3)
			exact := info.Stamp == b.Stamp && info.Open == open || file.cloned // whose original may have a writer
			if !exact || !info.Covers(b) || info.Length > b.Length && !shared || !copies {
				t.Fatalf("the block is %+v, want %+v of %+v", info, b, file)
			}
		}
	}
	for _, pinned := range m.pins {
		for _, b := range pinned.blocks {
			held[b.ID] = true
			m.requireKept(pinned, b)
		}
	}
	for _, b := range m.replaced {
		held[b.ID] = true
		m.requireKept(&modelFile{}, b)
	}
	m.expect(m.ns.RecountHolders(), nil)
	var inTrash int64
	for _, d := range m.trash {
		inTrash += d.files.summary("/", m.coded).Stored
	}
	live, trashStored := m.ns.Totals()
	if trashStored != inTrash {
		t.Fatalf("the trash stores %d bytes, want %d", trashStored, inTrash)
	}
	if !m.hasSnapshots() {
		if m.ns.BlockCount() != int64(len(held)) || live.Kept != 0 {
			t.Fatalf("%d blocks and %d kept bytes without snapshots, want %d and 0", m.ns.BlockCount(), live.Kept, len(held))
		}
		for id := range m.committed {
			if !held[id] {
				m.expectFate(id, namespace.Garbage)
			}
		}
	}
	m.compareScan(t)
	m.compareKeptScans()
}

// compareTree compares what files has at name with what is read at that name under the snapshot, or in the live tree for "".
func (m *machine) compareTree(files tree, snapshot, name string) {
	file, p := files[name], path.Join(snapshot, name)
	if got, err := m.ns.SummarizeEntry(admin, p); err != nil || (wire.Summary{Directories: got.Directories, Files: got.Files, Bytes: got.Bytes, Stored: got.Stored}) != files.summary(name, m.coded) {
		m.t.Fatalf("%s sums to %+v (%v), want %+v", p, got, err, files.summary(name, m.coded))
	}
	for snapshotName, copied := range file.snapshots {
		top := path.Join(p, wire.SnapshotDir, snapshotName)
		m.compareTree(copied, top, "/")
		met := 0
		scan, err := m.ns.Scan(admin, &wire.CheckTreeRequest{Path: top}, len(copied), func(*namespace.ScannedFile) bool { met++; return true })
		if m.expect(err, nil); met+int(scan.Directories) != len(copied) || len(scan.Cursor) > 0 {
			m.t.Fatalf("the scan of %s met %d files and %+v, want %d entries", top, met, scan, len(copied))
		}
	}
	got, err := m.ns.Lstat(admin, p)
	m.expect(err, nil)
	if got.Dir != file.dir || got.Mode != file.mode || got.Target != file.target || got.Size != file.size()+int64(len(file.target)) || got.Open != (file.writing != 0) ||
		got.Replication != file.replication || got.Children != int64(len(files.children(name))) {
		m.t.Fatalf("%s is %+v, want %+v", p, got, file)
	}
	if got := m.labelsAt(p); got != file.labels {
		m.t.Fatalf("%s has %+v, want %+v", p, got, file.labels)
	}
	if snapshot == "" {
		m.compareVersion(got)
	}
	if !file.dir {
		var blocks []wire.Block
		for offset := int64(0); offset < file.size(); {
			page, err := m.ns.Locate(admin, &wire.LocateRequest{Path: p, Offset: offset}, 2)
			m.expect(err, nil)
			for _, b := range page.Blocks {
				dir, _ := m.ns.Stat(admin, path.Dir(p))
				if info, _ := m.ns.Block(b.Block.ID); b.Offset != offset || info.Dir != dir.ID && snapshot == "" && !m.everShared {
					m.t.Fatalf("%s has %+v at %d, want one of directory %d at %d", p, info, b.Offset, dir.ID, offset)
				}
				if kept := file.blocks[min(len(blocks), len(file.blocks)-1)]; snapshot != "" || file.cloned {
					m.requireKept(file, kept)
					b.Block.Stamp = kept.Stamp // an append raises it
				}
				blocks, offset = append(blocks, b.Block), offset+b.Block.Length
			}
		}
		if !slices.Equal(blocks, file.blocks) {
			m.t.Fatalf("%s has blocks %v, want %v", p, blocks, file.blocks)
		}
		return
	}
	var names []string
	for r, more := (&wire.ListRequest{Path: p, Limit: 2}), true; more; {
		var listing wire.Listing
		page, err := m.ns.List(admin, r, &listing)
		m.expect(err, nil)
		m.expect(wire.ParseListing(listing.Payload, func(s *wire.FileStatus) bool {
			names, r.After = append(names, s.Name), s.Name
			return true
		}), nil)
		more = page.More
	}
	if !slices.Equal(names, files.children(name)) {
		m.t.Fatalf("%s lists %q, want %q", p, names, files.children(name))
	}
	for _, child := range names {
		m.compareTree(files, snapshot, path.Join(name, child))
	}
}

// compareScan pages through the tree and the trash, two entries or one block at a time.
func (m *machine) compareScan(t *rapid.T) {
	type held struct {
		block wire.BlockID
		path  string
	}
	got, want := map[held]int{}, map[held]int{}
	trees := []tree{m.files}
	for _, d := range m.trash {
		trees = append(trees, d.files)
	}
	for _, files := range trees {
		for p, file := range files {
			for _, b := range file.blocks {
				want[held{b.ID, p}]++
			}
		}
	}
	var entries int
	for _, r := range []*wire.CheckTreeRequest{{Path: "/"}, {Trash: true}} {
		for more := true; more; more = len(r.Cursor) > 0 {
			blocks := 0
			scan, err := m.ns.Scan(admin, r, 2, func(file *namespace.ScannedFile) bool {
				if blocks > 0 {
					return false
				}
				if file.Offset == 0 {
					entries++
				}
				for offset, id := range file.Blocks() {
					if blocks++; blocks > 1 {
						file.Offset = offset
						return false
					}
					got[held{id, file.Describe().Path}]++
				}
				return true
			})
			m.expect(err, nil)
			r.Cursor, entries = scan.Cursor, entries+int(scan.Directories)
		}
	}
	if !maps.Equal(got, want) || entries != len(m.everyFile()) {
		t.Fatalf("the scan met %d entries with %v, want %d with %v", entries, got, len(m.everyFile()), want)
	}
}

func newMachine(t *rapid.T, level wire.Level) *machine {
	m := &machine{
		client: newHarnessAt(t, level).connect(admin), files: tree{"/": {dir: true, mode: 0o755}},
		committed: map[wire.BlockID]bool{}, pins: map[wire.PinID]*modelFile{}, versions: map[wire.FileID]wire.FileStatus{}, coded: codings{},
	}
	m.around = m.policeQuotas
	m.Checkpoint(t)
	return m
}

func TestNamespaceMatchesTheModelAcrossCheckpointAndReplay(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := newMachine(t, wire.Level1)
		const rounds = 5 // longer than one round's thirty steps, so that trees grow
		finalizeAt := rapid.IntRange(0, rounds).Draw(t, "finalize at")
		for round := range rounds {
			if round == finalizeAt {
				m.finalize()
			}
			t.Repeat(rapid.StateMachineActions(m))
		}
		m.Restart(t)
		for m.hasSnapshots() {
			m.DeleteSnapshot(t)
			m.Check(t)
		}
	})
}
