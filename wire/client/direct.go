package client

import (
	"context"
	"os"
	"sync"
	"sync/atomic"

	"dfsctl/wire"
	"dfsctl/wire/descriptors"
	"dfsctl/wire/erasure"
	"dfsctl/wire/rpc"
)

// directWeightBytes is how much of a block counts as one more open file, for the sake of its checksums.
const directWeightBytes = 256 << 20

// directDescriptors counts the direct files of all clients together.
var directDescriptors = descriptors.Budget{Parts: 8}

// directReplica is a block's way around TCP, when its nearest replica is on this host.
type directReplica struct {
	file atomic.Pointer[directFile]

	mu    sync.Mutex
	tried bool
}

// directFile is a replica that a DataNode has opened for us.
type directFile struct {
	file      *os.File
	node      wire.Node
	block     wire.BlockID
	checksums wire.Checksums

	// reported says that the node takes reports of what is read. capped is set when it answers one by asking for the file back.
	reported   bool
	unreported atomic.Int64
	capped     atomic.Bool
}

func (b *blockReader) directWeight() int64 { return 1 + b.length/directWeightBytes }

func (b *blockReader) takeDirectRoom() bool {
	if !directDescriptors.Take() {
		return false
	}
	fits := b.client.directFiles.TryAcquire(b.directWeight())
	if !fits {
		directDescriptors.Give()
	}
	return fits
}

func (b *blockReader) giveDirectRoom() {
	b.client.directFiles.Release(b.directWeight())
	directDescriptors.Give()
}

func (b *blockReader) mayBeDirect() bool {
	return !b.client.config.NoShortCircuit && b.length > wire.MaxPackedBlock
}

// isDirect reports whether the byte at offset is best read from a file on this host, which it opens if it can.
func (b *blockReader) isDirect(ctx context.Context, offset int64, seq sequence) bool {
	if r := b.onlyCoded(); r != nil {
		index, _ := erasure.Locate(r.coding, offset)
		return !r.readsStripes(index, seq) && r.isDirect(index)
	}
	return b.openDirect(ctx) != nil
}

// isOpenDirect is isDirect without I/O, for what has been opened already.
func (b *blockReader) isOpenDirect(offset int64, seq sequence) bool {
	if r := b.onlyCoded(); r != nil {
		index, _ := erasure.Locate(r.coding, offset)
		return r.fragments[index].direct.file.Load() != nil && !r.stripes.any() && !r.anyDoubtful(index, seq)
	}
	return b.direct.file.Load() != nil
}

// openDirect returns the block's file, or nil if it must be read over TCP.
func (b *blockReader) openDirect(ctx context.Context) *directFile {
	d := &b.direct
	if f := d.file.Load(); f != nil || !b.mayBeDirect() {
		return f
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.tried && b.takeDirectRoom() {
		f, overtaken := b.requestDirect(ctx)
		if d.tried = f != nil || !overtaken; f != nil {
			d.file.Store(f)
		} else {
			b.giveDirectRoom()
		}
	}
	return d.file.Load()
}

// requestDirect asks the nearest replica. overtaken means that it was slow, so that the next may be worth asking.
func (b *blockReader) requestDirect(ctx context.Context) (f *directFile, overtaken bool) {
	request, replicas := b.candidates()
	if len(replicas) == 0 || request.Block.Length != b.length {
		return nil, false
	}
	retry := b.client.newRetrier()
	// Whatever goes wrong, ask remembers it and TCP is the answer.
	hedged, _ := b.ask(ctx, &retry, replicas, request, b.firstChunk(), func(ctx context.Context, conn *rpc.Conn, request wire.BlockRequest) error {
		if !conn.SameHost() {
			return nil
		}
		offer, checksums, err := rpc.Exchange(ctx, conn, wire.OpenDirect, &request, nil)
		if err != nil || int64(len(checksums.Bytes())) != wire.ChunksIn(0, b.length)*wire.ChecksumSize {
			return err
		}
		if file, err := rpc.FetchDirect(ctx, offer); err == nil {
			f = &directFile{file: file, node: replicas[0], block: request.Block.ID, checksums: checksums.B, reported: conn.PeerBuild().Level >= wire.Level2}
		}
		return nil
	})
	hedged.Release()
	return f, hedged != nil
}

// closeDirect frees the descriptor, also under reads that are using it. With again, it may be reopened.
func (b *blockReader) closeDirect(again bool) {
	b.direct.mu.Lock()
	defer b.direct.mu.Unlock()
	b.direct.tried = !again
	if f := b.direct.file.Swap(nil); f != nil {
		_ = f.file.Close()
		b.giveDirectRoom()
	}
}

// readDirect follows isDirect. It reports whether it has filled p, which is whole chunks at offset, with verified bytes.
func (b *blockReader) readDirect(p []byte, offset int64) bool {
	if r := b.onlyCoded(); r != nil {
		return r.readDirect(p, offset)
	}
	return b.readOpen(p, offset)
}

// readOpen is readDirect for a replica's own file.
func (b *blockReader) readOpen(p []byte, offset int64) bool {
	f := b.direct.file.Load()
	if f == nil {
		return false
	}
	if f.capped.Load() {
		b.closeDirect(false)
		return false
	}
	_, err := f.file.ReadAt(p, offset)
	if err == nil {
		first := offset / wire.ChunkSize * wire.ChecksumSize
		if err = f.checksums[first:][:wire.ChunksIn(offset, int64(len(p)))*wire.ChecksumSize].Verify(offset, p); err == nil {
			b.client.countDirect(f, len(p))
			return true
		}
		b.markFailed(f.node.Name, err)
	}
	clear(p)
	b.closeDirect(false)
	return false
}
