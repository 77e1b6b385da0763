package blockstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/descriptors"
)

var (
	errClosed = wire.Unavailable.Errorf("the DataNode is stopping")
	errBlank  = wire.Unavailable.Errorf("the folder holds no volume; mount its disk, or a new one, and run `dfsctl node adopt`")
)

// failure is why a volume was retired.
type failure struct {
	dir    string
	reason error
}

// Error hides the reason's kind, so that a missing VERSION is not taken for a missing replica.
func (f *failure) Error() string { return fmt.Sprintf("volume %s has failed: %v", f.dir, f.reason) }

// volume is one folder, from the time that it is opened until it is retired or closed.
type volume struct {
	dir    string
	number uint16 // its name in the index
	config *Config
	fs     *guard
	log    *slog.Logger
	stop   context.CancelCauseFunc
	// released is closed when a stopped volume has let go of its files, or has hung.
	released chan struct{}
	identity identity
	device   uint64        // of its file system
	level    atomic.Uint32 // the format level in its VERSION
	packs    *packs
	syncLog  syncLog
	handles  handles
	mkdirs   gate
	rewrites gate                   // of VERSION, the record of revocations and the list of volumes
	known    atomic.Pointer[[]byte] // that list, as it is stored
	seen     seenFile
	copies   atomic.Uint64
	unlisted atomic.Bool           // the settings have dropped it while it is in use
	drain    atomic.Pointer[drain] // nil unless it is to be emptied

	// used is the sum of the replicas' lengths, and reserved what writers may still add.
	used, reserved, total, free atomic.Int64
	// replicas counts those that the index has on it.
	replicas atomic.Int64
	// metadata is the size of the copy of the metadata.
	metadata atomic.Int64
	// inodes and inodesUsed are those of the file system.
	inodes, inodesUsed atomic.Int64

	mu       sync.Mutex
	stopping bool
	workers  sync.WaitGroup
	lock     io.Closer
}

// newVolume starts to watch dir. It calls failed if the volume is retired.
func newVolume(config *Config, dir string, number uint16, failed func(*volume)) *volume {
	v := &volume{
		dir: dir, number: number, config: config, log: config.Log.With("volume", dir),
		// A handle may be two files, so all the volumes' together take an eighth of the descriptors.
		handles:  handles{most: min(maxHandles, descriptors.Share(16*max(len(config.Dirs), 1))), open: map[handleKey]*handle{}},
		released: make(chan struct{}), mkdirs: newGate(), rewrites: newGate(), seen: seenFile{gate: newGate()},
	}
	life, stop := context.WithCancelCause(context.Background())
	v.stop = stop
	v.fs = &guard{
		disk: config.FS, life: life, speed: speed{started: time.Now()},
		retire: func(reason error) { stop(&failure{dir, reason}) },
		full:   v.noteFull,
	}
	v.packs = newPacks(v)
	v.syncLog.volume, v.syncLog.gate = v, newGate()
	go v.watch(failed)
	return v
}

func (v *volume) path(names ...string) string { return filepath.Join(v.dir, filepath.Join(names...)) }

func (v *volume) usable() bool { return v.fs.life.Err() == nil }

// watch does no I/O itself, so that it outlasts a hung disk.
func (v *volume) watch(failed func(*volume)) {
	defer close(v.released)
	defer descriptors.OnShortage(v.handles.closeIdle)()
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	stopped, idle := v.fs.life.Done(), make(chan struct{})
	for hung := false; !hung || stopped != nil; {
		select {
		case <-ticker.C:
			if v.fs.advance() {
				hung = true
				v.fs.retire(fmt.Errorf("an operation has hung for %v; check the disk", hungTicks*tick))
			}
		case <-stopped:
			stopped = nil
			go v.release(idle)
			if f, ok := errors.AsType[*failure](v.fs.down()); ok {
				v.log.Error("volume failed", "reason", f.reason)
				failed(v)
			}
		case <-idle:
			return
		}
	}
}

func (v *volume) release(done chan<- struct{}) {
	defer close(done)
	v.mu.Lock()
	v.stopping = true
	v.mu.Unlock()
	v.workers.Wait()
	v.handles.closeAll()
	if v.lock != nil {
		_ = v.lock.Close() // the lock goes either way
	}
}

// spawn runs work in the background, unless the volume has stopped. The volume stays locked until it ends.
func (v *volume) spawn(work func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.stopping {
		v.workers.Go(work)
	}
}

// run waits for work, but no longer than the volume lasts.
func (v *volume) run(work func() error) error {
	done := make(chan error, 1)
	v.spawn(func() { done <- work() })
	select {
	case err := <-done:
		return err
	case <-v.fs.life.Done():
		return v.fs.down()
	}
}

// everyTick calls work in the background for as long as the volume lasts.
func (v *volume) everyTick(work func()) {
	v.spawn(func() {
		ticker := time.NewTicker(tick)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				work()
			case <-v.fs.life.Done():
				return
			}
		}
	})
}

// probe retires a volume that is no longer there, and measures the space of one that is.
func (v *volume) probe() {
	found, err := readIdentity(v.fs, v.dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = errors.New("its VERSION file has vanished; mount the disk again and run `dfsctl node adopt`")
	case err == nil && found != v.identity:
		err = errors.New("another volume has taken its place; check the mounts and run `dfsctl node adopt`")
	case err == nil:
		err = v.measure()
	}
	if err != nil && !processLimit(err) {
		v.fs.retire(err)
	}
}

func (v *volume) status() wire.VolumeStatus {
	down := v.fs.down()
	if down == nil {
		status := wire.VolumeStatus{
			Dir: v.dir, State: wire.VolumeOK,
			Capacity: v.capacity(), Used: v.used.Load(), Available: max(v.available(), 0), Metadata: v.metadata.Load(),
			Inodes: v.inodes.Load(), InodesUsed: v.inodesUsed.Load(),
			Latency: wire.LatencyOf(time.Duration(v.fs.speed.latency.Load())), Syncing: v.fs.speed.syncing.Load(),
			Unlisted: v.unlisted.Load(),
		}
		if d := v.drain.Load(); d != nil {
			status.Available, status.Drain = 0, d.status(v)
		}
		return status
	}
	if v.drained() {
		return wire.VolumeStatus{Dir: v.dir, State: wire.VolumeDrained, Reason: v.drain.Load().caveat()}
	}
	status := wire.VolumeStatus{Dir: v.dir, State: wire.VolumeFailed, Reason: down.Error()}
	if f, ok := errors.AsType[*failure](down); ok {
		status.Reason = f.reason.Error()
	} else if errors.Is(down, errBlank) {
		status.State = wire.VolumeBlank
	}
	return status
}

// concurrently runs independent pieces of I/O at once, and waits for all.
func concurrently(pieces ...func() error) error {
	if len(pieces) == 0 {
		return nil
	}
	errs := make([]error, len(pieces))
	var group sync.WaitGroup
	for i, piece := range pieces[1:] {
		group.Go(func() { errs[i+1] = piece() })
	}
	errs[0] = pieces[0]()
	group.Wait()
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

// onEach runs work for all volumes at once. It does not wait for one that has failed.
func onEach(volumes []*volume, work func(*volume) error) error {
	pieces := make([]func() error, len(volumes))
	for i, v := range volumes {
		pieces[i] = func() error { return v.run(func() error { return work(v) }) }
	}
	return concurrently(pieces...)
}
