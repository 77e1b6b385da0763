package formats

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"dfsctl/node/blockstore"
	"dfsctl/node/disk"
	"dfsctl/node/journal"
	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// author writes a NameNode's and a DataNode's directories as the nodes would, but at times of its own choosing.
type author struct {
	*metadata
	t     *testing.T
	dir   string
	store *blockstore.Store
	now   wire.Time
	call  wire.CallID
	next  wire.BlockID
}

// openInFiles is how much of the open file's block is synced in its own files.
const openInFiles = wire.ChunkSize + 40

// writeDirectories returns a folder with both directories, as a power cut at the DataNode leaves them.
func writeDirectories(t *testing.T) string {
	dir := t.TempDir()
	policy := wire.DefaultPolicy()
	policy.Replication = 1
	image := namespace.New(wire.Level1, policy, worthlessKey(1), began).Image()
	must(t, journal.Format(disk.OS{}, filepath.Join(dir, nameNodeName), cluster, wire.Member{Name: nameNodeName, Address: "127.0.0.1:8020"}, image))
	must(t, blockstore.Format(disk.OS{}, filepath.Join(dir, dataNodeName), volumeOwner))
	a := &author{metadata: openMetadata(t, dir), t: t, dir: dir, store: openStore(t, dir), now: began}

	// The same story is told three times: before the upgrade, into the image, and into the edits after it.
	a.tell("/upgraded").Close()
	log(a, namespace.RaiseLevel, namespace.RaiseLevelRequest{Level: wire.NewestLevel})
	must(t, a.store.RaiseLevel(wire.NewestLevel))
	a.tell("/image").Close()
	a.fillPack()
	_, err := a.journal.Checkpoint(t.Context())
	must(t, err)
	must(t, a.store.Close())
	a.store = openStore(t, dir)
	must(t, a.journal.Invite(t.Context(), "nn2"))
	_, err = a.journal.Roll(t.Context())
	must(t, err)
	writing := a.tell("/edits")
	must(t, a.store.Remember(blockstore.Seen{Mark: a.ns.Mark(), Order: wire.Order{Cluster: cluster, Epoch: a.ns.Epoch, Term: a.journal.Status().Term}}))
	a.close()

	crashed := t.TempDir()
	must(t, os.CopyFS(crashed, os.DirFS(dir)))
	open, _ := filepath.Glob(filepath.Join(crashed, dataNodeName, "blocksBeingWritten", "blk_*[0-9]"))
	if len(open) != 1 {
		t.Fatalf("the open replicas are %q", open)
	}
	must(t, os.Truncate(open[0], openInFiles)) // only the sync log has the rest
	writing.Close()
	must(t, a.store.Close())
	return crashed
}

func worthlessKey(id uint64) wire.TokenKey {
	return wire.TokenKey{ID: id, Secret: []byte("this key guards nothing"), Made: began}
}

// log makes an edit, which must succeed, a second after the last.
func log[Request any](a *author, edit namespace.Edit[Request], request Request) namespace.Outcome {
	a.t.Helper()
	if change, ok := any(&request).(wire.Change); ok {
		a.call.Acked, a.call.Seq = a.call.Seq, a.call.Seq+1
		*change.Call() = a.call
	}
	a.wait(time.Second)
	data, err := edit.Encode(a.now, &admin, &request)
	must(a.t, err)
	outcome, err := a.journal.Propose(a.t.Context(), a.journal.Status().Term, data)
	must(a.t, err)
	if outcome.Error != nil {
		a.t.Fatal(outcome.Error)
	}
	return outcome
}

func (a *author) wait(d time.Duration) { a.now += wire.Time(d.Milliseconds()) }

func (a *author) openSession() {
	a.call = wire.CallID{Session: a.call.Session + 1}
	request := namespace.OpenSessionRequest{Session: a.call.Session}
	if a.ns.Level() > wire.Level1 {
		request.Command = "tell a story"
	}
	log(a, namespace.OpenSession, request)
	a.next = log(a, namespace.Reserve, wire.ReserveRequest{Count: 400}).Range.First
}

// bytesOf differs from block to block and from chunk to chunk, and compresses well.
func bytesOf(b *wire.StoredBlock, from int64) (data []byte, sums wire.Checksums) {
	for chunk := 0; int64(len(data)) < b.Length; chunk++ {
		data = append(data, bytes.Repeat(fmt.Appendf(nil, "%12x %2d\n", uint64(b.ID)%(1<<48), chunk), wire.ChunkSize/16)...)
	}
	data = data[from:b.Length]
	return data, sums.Append(from, data)
}

func (a *author) newBlock(length int64) *wire.StoredBlock {
	a.next++
	return &wire.StoredBlock{Block: wire.Block{ID: a.next - 1, Stamp: wire.FirstStamp, Length: length}, Nodes: []wire.NodeName{dataNodeName}}
}

func (a *author) packed(length int64) *wire.StoredBlock {
	b := a.newBlock(length)
	data, sums := bytesOf(b, 0)
	must(a.t, a.store.Put(b.ID, data, sums))
	return b
}

// fillPack waits for the index that only a full pack gets.
func (a *author) fillPack() {
	for range 256 {
		a.packed(wire.MaxSmallBlock)
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if indexes, _ := filepath.Glob(filepath.Join(a.dir, dataNodeName, "packs", "*.index")); len(indexes) > 0 {
			return
		} else if time.Now().After(deadline) {
			a.t.Fatal("no pack got an index")
		}
	}
}

// unfinished is a synced block that still has its writer.
func (a *author) unfinished(length int64) (*wire.StoredBlock, *blockstore.Writer) {
	b := a.newBlock(length)
	w, err := a.store.Create(b.ID, b.Stamp, wire.MinBlockSize, func() {})
	must(a.t, err)
	a.fill(w, b)
	return b, w
}

func (a *author) finished(length int64) *wire.StoredBlock {
	b, w := a.unfinished(length)
	must(a.t, w.Finish())
	return b
}

func (a *author) fill(w *blockstore.Writer, b *wire.StoredBlock) {
	data, sums := bytesOf(b, w.Length())
	must(a.t, w.Write(w.Length(), data, sums))
	must(a.t, w.Sync())
}

func (a *author) put(path string, b *wire.StoredBlock) *wire.StoredBlock {
	log(a, namespace.Create, wire.CreateRequest{Path: path, Block: b})
	return b
}

func (a *author) extend(path string, b *wire.StoredBlock, more int64) {
	opened := log(a, namespace.Append, wire.AppendRequest{Path: path}).File
	file := opened.ID
	if opened.Last == nil {
		log(a, namespace.Commit, wire.CommitRequest{File: file, Block: a.finished(more), Close: true})
		return
	}
	stamp := log(a, namespace.Restamp, wire.RestampRequest{File: file, Block: b.ID}).Stamp
	w, err := a.store.Reopen(a.t.Context(), b.Block, stamp, wire.MinBlockSize, func() {})
	must(a.t, err)
	b.Stamp, b.Length = stamp, b.Length+more
	a.fill(w, b)
	must(a.t, w.Finish())
	log(a, namespace.Commit, wire.CommitRequest{File: file, Block: b, Close: true})
}

// spoil damages a block's file, and has the store find that out.
func (a *author) spoil(b *wire.StoredBlock) {
	must(a.t, filepath.WalkDir(a.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == b.ID.String() {
			return os.WriteFile(path, make([]byte, b.Length), 0o600)
		}
		return err
	}))
	_, err := a.store.Verify(b.Block, nil)
	must(a.t, err)
}
