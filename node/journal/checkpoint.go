package journal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"dfsctl/wire"
)

const (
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

type checkpointState struct {
	image imageHeader // the newest sound one
	err   error
}

// SetRetention takes no lock, so the state machine may call it. Until it is first called, no
// checkpoint is made unasked and no file is removed.
func (j *Journal[R]) SetRetention(retention Retention) { j.retention.Store(&retention) }

// Checkpoint writes an image of all that is applied, unless there is one, and returns its last transaction.
func (j *Journal[R]) Checkpoint(ctx context.Context) (wire.TxID, error) {
	answer := make(chan outcome[wire.TxID], 1)
	select {
	case j.checkpointRequests <- answer:
	case <-j.stopped:
		return 0, errStopped
	case <-ctx.Done():
		return 0, wire.Unavailable.Errorf("no checkpoint was begun: %v", context.Cause(ctx))
	}
	select {
	case done := <-answer:
		return done.value, done.err
	case <-ctx.Done():
		return 0, wire.NoAnswer.Errorf("the checkpoint is still being written: %v", context.Cause(ctx))
	}
}

func (j *Journal[R]) runCheckpointer(ctx context.Context) error {
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	var retryAt time.Time
	delay := firstRetryDelay
	for {
		var answer chan<- outcome[wire.TxID]
		select {
		case <-ctx.Done():
			return nil
		case answer = <-j.checkpointRequests:
		case now := <-ticker.C:
			if now.Before(retryAt) || !j.checkpointDue(now) {
				continue
			}
		}
		image, err := j.checkpoint(ctx)
		switch {
		case err == nil:
			retryAt, delay = time.Time{}, firstRetryDelay
			j.checkpoints.Store(&checkpointState{image: image})
		case ctx.Err() != nil || errors.Is(err, errStopped):
			err = errStopped
		default:
			j.log.Error("checkpoint failed", "error", err, "retry_in", delay)
			retryAt, delay = time.Now().Add(delay), min(2*delay, maxRetryDelay)
			j.checkpoints.Store(&checkpointState{image: image, err: err})
		}
		if answer != nil {
			answer <- outcome[wire.TxID]{image.TxID, err}
		}
		if err := j.edits.failure(); err != nil {
			return err
		}
	}
}

func (j *Journal[R]) checkpointDue(now time.Time) bool {
	retention, last, applied := j.retention.Load(), j.checkpoints.Load(), j.applied.Load()
	if retention == nil || applied < j.edits.committedAtOpen {
		return false
	}
	behind := int64(applied) - int64(last.image.TxID)
	return last.err != nil || behind > 0 && (behind >= retention.Txns || now.Sub(last.image.Time.Std()) >= retention.Period)
}

// checkpoint returns the newest sound image, also when it fails.
func (j *Journal[R]) checkpoint(ctx context.Context) (imageHeader, error) {
	image := j.checkpoints.Load().image
	if uint64(image.TxID) < j.applied.Load() {
		began := time.Now()
		header, state, err := j.freeze()
		if err == nil {
			err = j.dir.writeImage(ctx, header, state)
		}
		if err != nil {
			return image, fmt.Errorf("writing an image: %w", err)
		}
		image = header
		j.log.Info("checkpoint written", "txid", image.TxID, "took", time.Since(began))
		if err := j.edits.roll(uint64(image.TxID)); err != nil {
			return image, err
		}
	}
	if err := j.trim(); err != nil {
		return image, fmt.Errorf("removing old images and edits: %w", err)
	}
	return image, nil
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
	return imageHeader{TxID: wire.TxID(applied), Term: wire.Term(term), Time: wire.TimeOf(time.Now()), Members: j.members}, j.machine.Freeze(), nil
}

// trim syncs nothing: whichever of these files a power cut brings back, nothing reads it.
func (j *Journal[R]) trim() error {
	retention := j.retention.Load()
	if retention == nil {
		return nil
	}
	files, err := j.dir.list()
	if err != nil || len(files.images) < imagesKept {
		return err
	}
	surplus := len(files.images) - imagesKept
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
