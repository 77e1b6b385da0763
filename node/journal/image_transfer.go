package journal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"

	"dfsctl/node/disk"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

const (
	pieceBytes = 1 << 20
	// pinLife is how long an image is kept for a reader that has stopped asking.
	pinLife = 30 * time.Second
)

// pins are the images that are being read, and when each last was.
type pins struct {
	mu   sync.Mutex
	read map[wire.TxID]time.Time
}

func (p *pins) set(txid wire.TxID, pinned bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if delete(p.read, txid); pinned {
		p.read[txid] = time.Now()
	}
}

// oldest returns the oldest image that is being read, or txid if that is older still.
func (p *pins) oldest(txid wire.TxID) wire.TxID {
	p.mu.Lock()
	defer p.mu.Unlock()
	for pinned, at := range p.read {
		if time.Since(at) > pinLife {
			delete(p.read, pinned)
		} else {
			txid = min(txid, pinned)
		}
	}
	return txid
}

func (j *Journal[R]) readImage(_ context.Context, call *rpc.Call, r *wire.ReadImageRequest) (reply wire.ReadImageReply, err error) {
	if j.AdmitBackup != nil && !wire.Members.Admits(call.Identity) {
		if err := j.AdmitBackup(&call.Identity); err != nil {
			return reply, err
		}
	}
	file, err := j.dir.disk.OpenFile(j.dir.path(imageName(r.TxID)), os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		err = wire.NotFound.Errorf("%s has no image of transaction %d; it may have newer ones by now", j.self.Name, r.TxID)
	}
	if err != nil {
		return reply, err
	}
	defer file.Close()
	if reply.Size, err = file.Size(); err != nil {
		return reply, err
	}
	if r.Offset < 0 || r.Offset >= reply.Size {
		return reply, wire.Invalid.Errorf("the image has %d bytes, and none at %d", reply.Size, r.Offset)
	}
	j.pins.set(r.TxID, r.Offset+pieceBytes < reply.Size)
	call.ReplyPayload = wire.NewBuffer(int(min(reply.Size-r.Offset, pieceBytes)))
	_, err = file.ReadAt(call.ReplyPayload.B, r.Offset)
	return reply, err
}

// fetchImage copies a member's image to the file name, if it is sound and accept agrees.
func (d directory) fetchImage(ctx context.Context, pool *rpc.Pool, from wire.Endpoint, txid wire.TxID, name string,
	accept func(imageHeader) error,
) (imageHeader, error) {
	conn, err := pool.Conn(ctx, from)
	if err != nil {
		return imageHeader{}, err
	}
	header, err := d.storeImage(name, txid, accept, func(file disk.File) error {
		return rpc.FetchImage(ctx, conn, txid, &imageWriter{ctx: ctx, file: file})
	})
	if err != nil {
		err = fmt.Errorf("fetching the image of %v: %w", from, err)
	}
	return header, err
}

func (j *Journal[R]) ofThisGroup(header imageHeader) error {
	if header.Members.Group != j.members.Load().Group {
		return wire.Incompatible.Errorf("a restore of the metadata separates it from this member")
	}
	return nil
}

// installImage fetches the leader's image under a name that a start ignores, and leaves it to Raft
// whether that replaces the log.
func (j *Journal[R]) installImage(ctx context.Context, call *rpc.Call, r *wire.InstallImageRequest) (none wire.Empty, err error) {
	leader, err := j.recognize(call.Identity, r.Greeting)
	if err != nil {
		return none, err
	}
	var follows bool
	if err := j.withRaft(func() { follows = j.mayFollow(r.LeaderLog, r.Term) }); err != nil {
		return none, err
	}
	if j.diverged.Load() {
		return none, errDiverged
	}
	if !follows {
		return none, wire.Unavailable.Errorf("%s cannot compare its log with the leader's yet", j.self.Name)
	}
	return none, j.onCheckpointer(ctx, func(ctx context.Context) error {
		if j.applied.Load() >= uint64(r.TxID) || r.Term < j.role.Load().term {
			return nil
		}
		name := imageName(r.TxID) + receivedSuffix
		header, err := j.dir.fetchImage(ctx, j.pool, leader.Endpoint(), r.TxID, name, j.ofThisGroup)
		if err != nil {
			return err
		}
		if err := j.withRaft(func() {
			if j.diverged.Load() {
				return
			}
			j.incoming = header
			_ = j.raft.Step(&pb.Message{
				Type: pb.MsgSnap.Enum(), From: new(uint64(r.From)), To: new(uint64(r.To)), Term: new(uint64(r.Term)), Snapshot: header.snapshot(),
			})
		}); err != nil {
			return err
		}
		if j.installing.Load() != uint64(r.TxID) {
			return j.dir.remove([]string{name})
		}
		// No checkpoint may begin until the state has followed the log.
		if !await(ctx, func() bool { return j.applied.Load() >= uint64(r.TxID) }) {
			return errStopped
		}
		j.log.Info("went on from the leader's image", "txid", r.TxID)
		return nil
	})
}

// install replaces the log with the image that Raft has accepted, and has the applier load it.
func (j *Journal[R]) install(state hardState) error {
	j.mu.Lock()
	image := j.incoming
	j.mu.Unlock()
	if err := j.edits.restart(image, state); err != nil {
		return err
	}
	j.checkpoints.Store(&checkpointState{image: image})
	j.applies.push(applyJob[R]{image: image.TxID})
	return nil
}

// restart begins the log anew after a received image. The new segment is the moment of change:
// a start that finds it takes the image, and one that does not goes on with the old log.
func (l *editLog) restart(image imageHeader, state hardState) error {
	return l.write(func() error {
		if state != (hardState{}) {
			l.state = state
		}
		l.state.commit = uint64(image.TxID)
		next, err := l.dir.createSegment(uint64(image.Term), record{state: l.state, first: l.state.commit + 1})
		if err != nil {
			return err
		}
		if err := errors.Join(l.file.Close(), l.activate(next)); err != nil {
			return err
		}
		l.mu.Lock()
		l.segments, l.recent, l.tailConfirmed = []*segment{next}, recentEntries{}, true
		l.mu.Unlock()
		return l.dir.adoptReceived(image.TxID)
	})
}

// adoptReceived removes all from before a received image, which no longer leads up to it, and gives it its name.
func (d directory) adoptReceived(txid wire.TxID) error {
	files, err := d.list()
	if err != nil {
		return err
	}
	var names []string
	for _, older := range files.images {
		names = append(names, imageName(older))
	}
	for _, older := range files.segments[:len(files.segments)-1] {
		names = append(names, older.name())
	}
	if err := d.remove(names); err != nil {
		return err
	}
	if err := d.disk.SyncDir(d.dir); err != nil {
		return err
	}
	if err := d.rename(imageName(txid)+receivedSuffix, imageName(txid)); err != nil {
		return err
	}
	return d.disk.SyncDir(d.dir)
}
