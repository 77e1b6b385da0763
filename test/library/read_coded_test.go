package library

import (
	"bytes"
	"context"
	"crypto/subtle"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// codedFile is the one file of a cluster in which no node is ever late or dead.
type codedFile struct {
	user
	cluster *cluster.Cluster
	data    []byte
	coded   *wire.CodedBlock // the first block's
}

const codedPath = "/c/f"

var threePlusTwo = wire.ErasureCode{Data: 3, Parity: 2}

// startCoded gives each shard of a full block two stripes, and too many bytes for a pack.
func startCoded(t *testing.T, code wire.ErasureCode, size int, adjustments ...func(*client.Config)) *codedFile {
	c, u := start(t, cluster.Options{DataNodes: code.Fragments(), RealDisks: true, Policy: func(p *wire.Policy) {
		p.BlockSize, p.CodeMinSize, p.BlockTransfer = 4*mib, 1, wire.TransferPlain
		p.LateAfter, p.DeadAfter = time.Hour, 2*time.Hour
	}}, adjustments...)
	f := &codedFile{user: u, cluster: c, data: random(size)}
	check(t, u.Mkdir(u.ctx, "/c", 0o755))
	u.put(codedPath, f.data)
	return f
}

// convert sets the code, and waits until every block has only its new form.
func (f *codedFile) convert(code wire.ErasureCode) {
	f.t.Helper()
	check(f.t, f.SetStorage(f.ctx, "/c", wire.StorageRule{Storage: wire.Storage{Code: code}, Fields: wire.StorageCode}))
	f.cluster.Await("the file to have code "+code.String(), func() bool {
		return !slices.ContainsFunc(f.blocks(codedPath), func(b wire.LocatedBlock) bool {
			if code.IsZero() {
				return b.Coded != nil
			}
			return b.Coded == nil || len(b.Coded.Fragments) < code.Fragments() || len(b.Replicas) > 0
		})
	})
	f.coded = f.blocks(codedPath)[0].Coded
}

func (f *codedFile) holder(index int) *cluster.Node {
	at := slices.IndexFunc(f.coded.Fragments, func(fragment wire.LocatedFragment) bool { return fragment.Index == index })
	return f.cluster.Node(f.coded.Fragments[at].Node.Name)
}

func (f *codedFile) flip(index int, offset int64) {
	f.holder(index).FlipByte(f.coded.Coding.Fragment(index).ID, offset)
}

// forge changes a fragment's first chunk by the polynomial of CRC32C, so that no checksum of it changes.
func (f *codedFile) forge(index int) {
	file, err := os.OpenFile(f.holder(index).BlockFile(f.coded.Coding.Fragment(index).ID), os.O_RDWR, 0)
	check(f.t, err)
	defer file.Close()
	start := make([]byte, 5)
	_, err = file.ReadAt(start, 0)
	check(f.t, err)
	subtle.XORBytes(start, start, []byte{0xf1, 0x76, 0xec, 0x05, 0x01})
	_, err = file.WriteAt(start, 0)
	check(f.t, err)
}

func (f *codedFile) pauseRepair() {
	check(f.t, f.UpdatePolicy(f.ctx, func(p *wire.Policy) error { p.RepairPaused = true; return nil }))
}

// lacking returns the first block as if no node held some of its fragments.
func (f *codedFile) lacking(indexes ...int) wire.LocatedBlock {
	block := f.blocks(codedPath)[0]
	block.Coded.Fragments = slices.DeleteFunc(block.Coded.Fragments, func(l wire.LocatedFragment) bool { return slices.Contains(indexes, l.Index) })
	return block
}

// readEveryWay reads the file in each way that takes its own path through the client.
func (f *codedFile) readEveryWay() {
	f.t.Helper()
	f.wantContent(codedPath, f.data)
	all, err := fs.ReadFile(f.FS(f.ctx, "/c"), "f")
	check(f.t, err)
	sameBytes(f.t, "ReadFile", all, f.data)

	r := f.open(codedPath)
	defer r.Close()
	var got bytes.Buffer
	_, err = io.CopyBuffer(struct{ io.Writer }{&got}, struct{ io.Reader }{r}, make([]byte, 10_000))
	check(f.t, err)
	sameBytes(f.t, "small reads", got.Bytes(), f.data)
	shard := int(f.coded.Coding.ShardLength())
	for _, span := range [][2]int{{7, len(f.data)}, {shard - 1, shard + 1}, {shard, 2 * shard}, {len(f.data) - 1, len(f.data)}} {
		p := make([]byte, span[1]-span[0])
		_, err := r.ReadAt(p, int64(span[0]))
		check(f.t, err)
		sameBytes(f.t, "ReadAt", p, f.data[span[0]:span[1]])
		_, err = r.Seek(int64(span[0]), io.SeekStart)
		check(f.t, err)
		clear(p)
		_, err = io.ReadFull(r, p)
		check(f.t, err)
		sameBytes(f.t, "Read after Seek", p, f.data[span[0]:span[1]])
		object, err := f.OpenObject(f.ctx, codedPath, int64(span[0]), int64(len(p)))
		check(f.t, err)
		got.Reset()
		_, err = object.WriteTo(&got)
		check(f.t, errors.Join(err, object.Close()))
		sameBytes(f.t, "a range of an object", got.Bytes(), p)
		if crc, err := r.ChecksumFirst(int64(span[1])); err != nil || crc != wire.CRCOf(f.data[:span[1]]) {
			f.t.Fatalf("the first %d bytes have checksum %08x: %v", span[1], crc, err)
		}
	}
}

func TestACodedFileReadsTheSameWhileFragmentsFail(t *testing.T) {
	t.Parallel()
	for name, tcp := range map[string]bool{"direct": false, "tcp": true} {
		t.Run(name, func(t *testing.T) {
			f := startCoded(t, threePlusTwo, 4*mib+300_001, func(config *client.Config) { config.NoShortCircuit = tcp })
			f.convert(threePlusTwo)
			f.readEveryWay()
			mend := f.cluster.Network.Break(cluster.Freeze, f.Name, f.holder(1).Name)
			f.readEveryWay()
			mend()
			f.holder(0).Stop()
			f.holder(2).Stop()
			f.readEveryWay()

			f.data = f.data[:3*mib+5]
			check(t, f.Truncate(f.ctx, codedPath, int64(len(f.data))))
			f.readEveryWay()
		})
	}
}

func TestOnlyTheRangesOfLostFragmentsFail(t *testing.T) {
	if testing.Short() {
		t.Skip("it is slow under the race detector")
	}
	f := startCoded(t, threePlusTwo, mib)
	f.convert(threePlusTwo)
	shard := f.coded.Coding.ShardLength()
	patient, hasty := f.open(codedPath), newUser(t, f.cluster, timeout(2*time.Second)).open(codedPath)
	for _, index := range []int{1, 3, 4} {
		f.holder(index).Stop()
	}
	p := make([]byte, shard)
	_, err := hasty.ReadAt(p[:1], shard)
	wantError(t, err, wire.Unavailable, codedPath, "too few fragments of "+f.coded.Coding.Block.ID.String(), string(f.holder(1).Name))
	for _, span := range [][2]int64{{0, shard}, {2 * shard, mib}} {
		n, err := patient.ReadAt(p[:span[1]-span[0]], span[0])
		check(t, err)
		sameBytes(t, "beside the lost range", p[:n], f.data[span[0]:span[1]])
	}

	remains := f.Remains(f.ctx, []wire.LocatedBlock{f.lacking(1, 3, 4)})
	for _, span := range [][2]int64{{0, shard}, {2 * shard, mib}} {
		offset, err := remains.Next()
		check(t, err)
		run, err := io.ReadAll(remains)
		if check(t, err); offset != span[0] {
			t.Fatalf("a run of the remains starts at %d, want %d", offset, span[0])
		}
		sameBytes(t, "remains", run, f.data[span[0]:span[1]])
	}

	f.holder(4).Start()
	_, err = patient.ReadAt(p, shard)
	check(t, err)
	sameBytes(t, "after a node's return", p, f.data[shard:2*shard])
}

func TestDamagedFragmentsAreReadAroundAndReported(t *testing.T) {
	if testing.Short() {
		t.Skip("it is slow under the race detector")
	}
	f := startCoded(t, threePlusTwo, 4*mib)
	f.convert(threePlusTwo)
	f.flip(0, 0)
	f.wantContent(codedPath, f.data)
	f.cluster.Await("the fragment to be made again", func() bool {
		block := f.blocks(codedPath)[0]
		wrong, err := f.CheckParity(f.ctx, block)
		return err == nil && len(wrong) == 0 && len(block.Coded.Fragments) == 5
	})
}

func TestDamageLosesAChunkOnlyWhereTooManyFragmentsHaveIt(t *testing.T) {
	f := startCoded(t, threePlusTwo, 4*mib)
	f.convert(threePlusTwo)
	f.pauseRepair()
	const lost = 100 * wire.ChunkSize
	for index := range 5 {
		f.flip(index, int64(index)*wire.ChunkSize)
	}
	f.flip(4, f.coded.Coding.ShardLength()) // the writer's checksums, which the other parity fragment has too
	f.wantContent(codedPath, f.data)
	if wrong, err := f.CheckParity(f.ctx, f.lacking()); err != nil || len(wrong) != 5 {
		t.Fatalf("the check of parity finds fragments %v wrong: %v", wrong, err)
	}

	for _, index := range []int{0, 3, 4} {
		f.flip(index, lost)
	}
	r := f.open(codedPath)
	got, err := io.ReadAll(r)
	wantError(t, err, wire.Corrupt, codedPath, "too many fragments")
	sameBytes(t, "before the damage", got, f.data[:lost])
	rest := make([]byte, len(f.data)-lost-wire.ChunkSize)
	_, err = r.ReadAt(rest, lost+wire.ChunkSize)
	check(t, err)
	sameBytes(t, "after the damage", rest, f.data[lost+wire.ChunkSize:])
}

// A fragment that passes its own checksums and is wrong is what a faulty rebuild would leave.
func TestARebuildIsCheckedAgainstTheWritersChecksums(t *testing.T) {
	if testing.Short() {
		t.Skip("it is slow under the race detector")
	}
	f := startCoded(t, threePlusTwo, 4*mib)
	f.convert(threePlusTwo)
	f.pauseRepair()
	block, alone, whole := f.lacking(0), f.lacking(0, 4), f.lacking()
	f.forge(3)
	if wrong, err := f.CheckParity(f.ctx, whole); err != nil || !slices.Equal(wrong, []int{3}) {
		t.Fatalf("the check of parity finds fragments %v wrong: %v", wrong, err)
	}

	p := make([]byte, wire.ChunkSize)
	r := f.OpenBlock(f.ctx, block)
	defer r.Close()
	_, err := r.ReadAt(p, 0)
	check(t, err)
	sameBytes(t, "a rebuilt chunk", p, f.data[:len(p)])

	f.holder(0).Stop()
	f.holder(4).Stop()
	r = newUser(t, f.cluster, timeout(time.Second)).OpenBlock(f.ctx, alone)
	defer r.Close()
	if n, err := r.ReadAt(p, 0); n > 0 || err == nil {
		t.Fatalf("read %d bytes that only a wrong fragment gives: %v", n, err)
	}
}

type countedConn struct {
	net.Conn
	received *atomic.Int64
}

func (c countedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.received.Add(int64(n))
	return n, err
}

func TestAReaderInSequenceFetchesADegradedBlockOnce(t *testing.T) {
	if testing.Short() {
		t.Skip("it is slow under the race detector")
	}
	var received atomic.Int64
	code := wire.ErasureCode{Data: 6, Parity: 3}
	f := startCoded(t, code, 4*mib, overTCP, func(config *client.Config) {
		dial := config.Dial
		config.Dial = func(ctx context.Context, address string) (net.Conn, error) {
			conn, err := dial(ctx, address)
			if err != nil {
				return nil, err
			}
			return countedConn{conn, &received}, nil
		}
	})
	f.convert(code)
	r := f.OpenBlock(f.ctx, f.lacking(2, 5, 8))
	defer r.Close()
	before := received.Load()
	var got bytes.Buffer
	_, err := r.WriteTo(&got)
	check(t, err)
	sameBytes(t, "the block", got.Bytes(), f.data)
	if fetched := received.Load() - before; fetched > 5*mib {
		t.Errorf("fetched %d bytes for a block of %d", fetched, len(f.data))
	}

	before = received.Load()
	_, err = f.Checksum(f.ctx, codedPath)
	if check(t, err); received.Load()-before >= wire.ChunkSize {
		t.Errorf("fetched %d bytes for a checksum", received.Load()-before)
	}
}

func TestAReaderIsOpenAcrossConversions(t *testing.T) {
	f := startCoded(t, threePlusTwo, 4*mib, overTCP)
	r, idle := f.open(codedPath), f.open(codedPath)
	copies := f.blocks(codedPath)[0]
	gone := func(id wire.BlockID) {
		f.cluster.Await("the old form to be deleted", func() bool {
			return !slices.ContainsFunc(f.cluster.DataNodes, func(n *cluster.Node) bool { return n.BlockFile(id) != "" })
		})
	}
	got := make([]byte, len(f.data))
	readAll := func(r *client.Reader) {
		t.Helper()
		clear(got)
		_, err := r.ReadAt(got, 0)
		check(t, err)
		sameBytes(t, "the file", got, f.data)
	}
	f.convert(threePlusTwo)
	gone(copies.Block.ID)
	readAll(r)
	readAll(idle)
	first := f.coded.Coding.IDs()
	f.convert(wire.ErasureCode{})
	for id := first.First; id < first.End(); id++ {
		gone(id)
	}
	readAll(r)
	f.convert(wire.ErasureCode{Data: 2, Parity: 2})
	gone(copies.Block.ID)
	f.wantContent(codedPath, f.data)
	check(t, r.Pin())
	_, err := f.Delete(f.ctx, codedPath, client.DeleteOptions{SkipTrash: true})
	check(t, err)
	readAll(idle)
	_, err = io.ReadFull(r, got)
	check(t, err)
	sameBytes(t, "the file", got, f.data)
}

func TestAReaderOfAFileThatWasCutAndThenCodedGetsOnlyWhatIsLeft(t *testing.T) {
	const left = 3*mib + mib/2
	f := startCoded(t, threePlusTwo, 4*mib)
	r, copies := f.open(codedPath), f.blocks(codedPath)[0]
	_, err := f.TruncateWith(f.ctx, codedPath, left, client.TruncateOptions{SkipTrash: true})
	check(t, err)
	f.convert(threePlusTwo)
	f.cluster.Await("the copies to be deleted", func() bool {
		return !slices.ContainsFunc(f.cluster.DataNodes, func(n *cluster.Node) bool { return n.BlockFile(copies.Block.ID) != "" })
	})
	got := make([]byte, left)
	_, err = r.ReadAt(got, 0)
	check(t, err)
	sameBytes(t, "what is left", got, f.data[:left])
	for _, offset := range []int64{left, 4*mib - wire.ChunkSize} { // where the fragments have padding, and parity
		if n, err := r.ReadAt(got[:wire.ChunkSize], offset); !errors.Is(err, wire.Stale) {
			t.Errorf("at %d, which was cut off, a read gives %d bytes and %v", offset, n, err)
		}
	}
	if crc, err := r.ChecksumFirst(4 * mib); !errors.Is(err, wire.Stale) {
		t.Errorf("the whole file has checksum %08x and %v", crc, err)
	}
	if n, err := r.WriteTo(io.Discard); n > left || !errors.Is(err, wire.Stale) {
		t.Errorf("a read in sequence gives %d bytes and %v", n, err)
	}
}
