package journal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"time"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

const (
	// previousDir is where a checkpoint node keeps the image before its newest.
	previousDir     = "previous.checkpoint"
	imagesKept      = 2
	firstRetryDelay = time.Second
	maxRetryDelay   = time.Minute
)

// Retention says when to write an image, and which edits to keep.
type Retention struct {
	// Period is the time after which any transaction calls for a new image.
	Period time.Duration
	// Txns is the number of transactions that call for a new image.
	// Retain is the number that are kept from before the older image.
	Txns, Retain int64
}

// RetentionOf picks the retention out of a policy.
func RetentionOf(p *wire.Policy) Retention {
	return Retention{Period: p.CheckpointPeriod, Txns: p.CheckpointTxns, Retain: p.RetainTxns}
}

type checkpointState struct {
	image imageHeader // the newest sound one
	err   error
}

// SetRetention takes no lock, so the state machine may call it. Until it is first called, no
// image is written unasked, and only a JournalNode removes files.
func (j *Journal[R]) SetRetention(retention Retention) { j.retention.Store(&retention) }

// backoff spaces the attempts at a checkpoint that keeps failing.
type backoff struct {
	at    time.Time
	delay time.Duration
}

// Checkpoint writes an image of all that is applied, unless there is a sound one.
func (j *Journal[R]) Checkpoint(ctx context.Context) (wire.ImageInfo, error) {
	if err := j.onCheckpointer(ctx, func(ctx context.Context) error { return j.checkpoint(ctx, j.writeImage) }); err != nil {
		return wire.ImageInfo{}, err
	}
	image := j.checkpoints.Load().image
	file, err := j.dir.disk.Stat(j.dir.path(imageName(image.TxID)))
	if err != nil {
		return wire.ImageInfo{}, err
	}
	return wire.ImageInfo{Cluster: j.dir.cluster, TxID: image.TxID, Time: image.Time, Size: file.Size()}, nil
}

// Roll finishes the segment in progress, and returns the first transaction of the next.
func (j *Journal[R]) Roll(ctx context.Context) (wire.TxID, error) {
	if err := j.onCheckpointer(ctx, func(context.Context) error { return j.edits.roll(j.applied.Load()) }); err != nil {
		return 0, err
	}
	j.edits.mu.Lock()
	defer j.edits.mu.Unlock()
	return wire.TxID(j.edits.segments[len(j.edits.segments)-1].first), nil
}

// onCheckpointer has the checkpointer run job, which goes on if the caller stops waiting.
func (j *Journal[R]) onCheckpointer(ctx context.Context, job func(context.Context) error) error {
	answer := make(chan error, 1)
	select {
	case j.imageJobs <- func(ctx context.Context) { answer <- job(ctx) }:
	case <-j.stopped:
		return errStopped
	case <-ctx.Done():
		return wire.Unavailable.Errorf("another image is still being written: %v", context.Cause(ctx))
	}
	select {
	case err := <-answer:
		return err
	case <-ctx.Done():
		return wire.NoAnswer.Errorf("the image is still being written: %v", context.Cause(ctx))
	}
}

func (j *Journal[R]) runCheckpointer(ctx context.Context) error {
	ticker := time.NewTicker(2 * tickInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case job := <-j.imageJobs:
			job(ctx)
		case now := <-ticker.C:
			j.expireMark()
			obtain := j.nextImage(now)
			if obtain == nil {
				continue
			}
			_ = j.checkpoint(ctx, obtain) // it shows in the status
		}
		if err := j.edits.failure(); err != nil {
			return err
		}
	}
}

// imageSource makes or fetches an image that is newer than the one there is.
type imageSource func(context.Context) (imageHeader, error)

// nextImage says where to get an image from, if one is due. Taking a peer's is cheaper than writing one.
func (j *Journal[R]) nextImage(now time.Time) imageSource {
	retention, last, applied := j.retention.Load(), j.checkpoints.Load(), wire.TxID(j.applied.Load())
	if now.Before(j.retry.at) || j.replaying() || j.diverged.Load() {
		return nil
	}
	if retention != nil && last.err != nil {
		return j.writeImage
	}
	members := j.Members()
	for _, m := range members {
		if p := j.peer(m.ID); p != nil && !m.Diverged && m.Checkpoint > last.image.TxID && m.Checkpoint <= applied {
			return func(ctx context.Context) (imageHeader, error) {
				return j.dir.fetchImage(ctx, j.pool, p.Endpoint(), m.Checkpoint, imageName(m.Checkpoint), j.ofThisHistory)
			}
		}
	}
	// The others wait for the one whose task it is, but not for ever.
	times := 2
	if checkpointWriter(members) == j.self.ID {
		times = 1
	}
	if retention != nil && retention.Exceeded(times, applied-last.image.TxID, now.Sub(last.image.Time.Std())) {
		return j.writeImage
	}
	return nil
}

// Exceeded reports whether an image of this age, with so many transactions after it, is due times over.
func (r Retention) Exceeded(times int, after wire.TxID, age time.Duration) bool {
	return after > 0 && (int64(after)/int64(times) >= r.Txns || age/time.Duration(times) >= r.Period)
}

// checkpointWriter picks a checkpoint node, else a standby, else the active.
func checkpointWriter(members []wire.MemberStatus) (writer wire.MemberID) {
	best := 0
	for _, m := range members {
		merit := 0
		switch {
		case m.Lagging || m.CheckpointError != "":
		case m.State == wire.MemberFollower && m.Role == wire.RoleCheckpointNode:
			merit = 3
		case m.State == wire.MemberStandby:
			merit = 2
		case m.State == wire.MemberActive:
			merit = 1
		}
		if merit > best {
			writer, best = m.ID, merit
		}
	}
	return writer
}

// checkpoint gets an image, lets go of what that makes needless, and records how it went.
func (j *Journal[R]) checkpoint(ctx context.Context, obtain imageSource) error {
	image, err := j.advance(ctx, obtain)
	switch {
	case err == nil:
		j.retry = backoff{}
	case ctx.Err() != nil || errors.Is(err, errStopped):
		return errStopped
	default:
		j.retry.delay = min(max(2*j.retry.delay, firstRetryDelay), maxRetryDelay)
		j.retry.at = time.Now().Add(j.retry.delay)
		j.log.Error("checkpoint failed", "error", err, "retry_in", j.retry.delay)
	}
	j.checkpoints.Store(&checkpointState{image: image, err: err})
	return err
}

// advance returns the newest sound image, also when it fails.
func (j *Journal[R]) advance(ctx context.Context, obtain imageSource) (imageHeader, error) {
	began, before := time.Now(), j.checkpoints.Load().image
	image := before
	if uint64(image.TxID) < j.applied.Load() || !j.dir.hasSoundImage(image.TxID) {
		var err error
		if image, err = obtain(ctx); err != nil {
			return before, err
		}
		j.checkpoints.Store(&checkpointState{image: image}) // Raft must never be left with a log that begins after its image
		j.log.Info("checkpoint stored", "txid", image.TxID, "took", time.Since(began))
		if err := j.edits.roll(uint64(image.TxID)); err != nil {
			return image, err
		}
		if j.self.Role == wire.RoleCheckpointNode {
			if err := j.dir.keepPrevious(before.TxID); err != nil {
				return image, fmt.Errorf("keeping the previous checkpoint: %w", err)
			}
		}
	}
	if err := j.trim(image); err != nil {
		return image, fmt.Errorf("removing old images and edits: %w", err)
	}
	return image, nil
}

func (j *Journal[R]) writeImage(ctx context.Context) (imageHeader, error) {
	header, state, err := j.freeze()
	if err == nil {
		err = j.dir.writeImage(ctx, header, state)
	}
	if err != nil {
		return header, fmt.Errorf("writing an image: %w", err)
	}
	return header, nil
}

// keepPrevious makes a copy of an image the only one in the folder beside this one.
func (d directory) keepPrevious(txid wire.TxID) error {
	previous := directory{disk: d.disk, dir: filepath.Join(filepath.Dir(d.dir), previousDir), cluster: d.cluster}
	if err := disk.MkdirAll(d.disk, previous.dir); err != nil {
		return err
	}
	image, err := d.openImage(imageName(txid), txid)
	if err != nil {
		return err
	}
	defer image.file.Close()
	if err := previous.clear(); err != nil {
		return err
	}
	return disk.Replace(d.disk, previous.path(imageName(txid)), func(file disk.File) error {
		_, err := io.Copy(io.NewOffsetWriter(file, 0), io.NewSectionReader(image.file, 0, image.size))
		return err
	})
}

func (j *Journal[R]) freeze() (imageHeader, io.WriterTo, error) {
	j.machineMu.Lock()
	defer j.machineMu.Unlock()
	if j.machine == nil {
		return imageHeader{}, nil, errStopped
	}
	applied := j.applied.Load()
	term, err := j.edits.Term(applied)
	if err != nil {
		return imageHeader{}, nil, err
	}
	header := imageHeader{TxID: wire.TxID(applied), Term: wire.Term(term), Time: wire.TimeOf(time.Now()), Members: j.members.Load(), Retain: math.MaxInt64}
	if retention := j.retention.Load(); retention != nil {
		header.Retain = retention.Retain
	}
	if j.Level() >= wire.Level2 {
		header.Lineage = j.lineageUpTo(applied)
	}
	return header, j.machine.Freeze(), nil
}

// trim syncs nothing: whichever of these files a power cut brings back, nothing reads it.
func (j *Journal[R]) trim(newest imageHeader) error {
	retention := j.retention.Load()
	if j.self.Role == wire.RoleJournalNode {
		retention = &Retention{Retain: newest.Retain}
	}
	if retention == nil {
		return nil
	}
	files, err := j.dir.list()
	if err != nil || len(files.images) < imagesKept {
		return err
	}
	surplus, _ := slices.BinarySearch(files.images, j.pins.oldest(files.images[len(files.images)-imagesKept]))
	var names []string
	for _, txid := range files.images[:surplus] {
		names = append(names, imageName(txid))
	}
	older := uint64(files.images[surplus])
	needless := older - min(older, uint64(max(retention.Retain, 0)))
	j.edits.forget(needless)
	for _, segment := range files.segments {
		if segment.finished && segment.last <= needless {
			names = append(names, segment.name())
		}
	}
	return j.dir.remove(names)
}
