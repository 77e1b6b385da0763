package blockstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync/atomic"
	"syscall"
	"time"

	"dfsctl/node/disk"
	"dfsctl/node/latency"
	"dfsctl/wire"
	"dfsctl/wire/descriptors"
)

const (
	// tick is how often a volume is looked after.
	tick = latency.Interval
	// hungTicks is how long one operation may take before its volume is given up.
	hungTicks = 60
)

// guard is one volume's file system. It retires the volume when a change fails or an operation
// hangs, and refuses everything from then on, so that a failed fsync is never retried.
type guard struct {
	disk disk.FS
	// life ends, with the reason as its cause, when the volume is retired or closed.
	life   context.Context
	retire func(reason error)
	full   func()

	ticks atomic.Uint64
	// running counts the operations under way, by the tick in which they began.
	running [hungTicks + 1]atomic.Int32
	speed   speed
}

// advance counts a tick, and reports whether an operation has hung. Counting ticks rather than
// reading a clock spares a process that was paused.
func (g *guard) advance() (hung bool) {
	oldest := (g.ticks.Load() + 1) % uint64(len(g.running))
	hung = g.running[oldest].Load() > 0
	g.ticks.Add(1)
	g.speed.sample(g.longestWait())
	return hung
}

// longestWait returns the whole ticks for which the oldest operation under way has lasted.
func (g *guard) longestWait() time.Duration {
	now := g.ticks.Load()
	for age := min(now, hungTicks); age > 1; age-- {
		if g.running[(now-age)%uint64(len(g.running))].Load() > 0 {
			return time.Duration(age-1) * tick
		}
	}
	return 0
}

// down returns why the volume is out of use, or nil.
func (g *guard) down() error {
	if g.life.Err() == nil {
		return nil
	}
	return context.Cause(g.life)
}

// read runs an operation whose failure says nothing about the rest of the volume.
func (g *guard) read(operation func() error) error { return g.timed(&g.speed.others, operation) }

// sync runs an fsync, whose failure retires the volume.
func (g *guard) sync(operation func() error) error {
	return g.fatal(g.timed(&g.speed.syncs, operation))
}

func (g *guard) timed(kind *latency.Mean, operation func() error) error {
	if err := g.down(); err != nil {
		return err
	}
	running := &g.running[g.ticks.Load()%uint64(len(g.running))]
	running.Add(1)
	defer running.Add(-1)
	began := time.Since(g.speed.started)
	err := operation()
	if descriptors.GiveWay(err) {
		err = operation()
	}
	kind.Add(time.Since(g.speed.started) - began)
	return err
}

func (g *guard) change(operation func() error) error {
	switch err := g.read(operation); {
	case err == nil, errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrExist), errors.Is(err, disk.ErrLocked), processLimit(err):
		return err
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		g.full()
		return fmt.Errorf("%w: %w", wire.NoSpace, err)
	default:
		return g.fatal(err)
	}
}

// fatal retires the volume if err is not nil.
func (g *guard) fatal(err error) error {
	if err == nil {
		return nil
	}
	g.retire(err)
	return g.down()
}

// processLimit reports whether err is the fault of this process and not of a disk.
func processLimit(err error) bool {
	return descriptors.Exhausted(err) || errors.Is(err, syscall.ENOMEM)
}

func (g *guard) OpenFile(name string, flag int) (disk.File, error) {
	run := g.change
	if flag == readOnly {
		run = g.read
	}
	file, err := result(run, func() (disk.File, error) { return g.disk.OpenFile(name, flag) })
	if err != nil {
		return nil, err
	}
	return guardedFile{g, file}, nil
}

func (g *guard) Mkdir(name string) error {
	return g.change(func() error { return g.disk.Mkdir(name) })
}

func (g *guard) Remove(name string) error {
	return g.change(func() error { return g.disk.Remove(name) })
}

func (g *guard) Rename(from, to string) error {
	return g.change(func() error { return g.disk.Rename(from, to) })
}

func (g *guard) ReadDir(name string) ([]fs.DirEntry, error) {
	return result(g.read, func() ([]fs.DirEntry, error) { return g.disk.ReadDir(name) })
}

func (g *guard) Stat(name string) (fs.FileInfo, error) {
	return result(g.read, func() (fs.FileInfo, error) { return g.disk.Stat(name) })
}

func (g *guard) SyncDir(name string) error {
	return g.sync(func() error {
		err := g.disk.SyncDir(name)
		// Without a descriptor no fsync was tried, so it is safe to try again until the volume counts as hung.
		for descriptors.GiveWay(err) && g.down() == nil {
			time.Sleep(tick / 10)
			err = g.disk.SyncDir(name)
		}
		return err
	})
}

func (g *guard) Lock(name string) (io.Closer, error) {
	return result(g.change, func() (io.Closer, error) { return g.disk.Lock(name) })
}

func (g *guard) Usage(name string) (disk.Usage, error) {
	return result(g.read, func() (disk.Usage, error) { return g.disk.Usage(name) })
}

func result[T any](run func(func() error) error, operation func() (T, error)) (value T, err error) {
	err = run(func() (err error) {
		value, err = operation()
		return err
	})
	return value, err
}

type guardedFile struct {
	guard *guard
	file  disk.File
}

func (f guardedFile) ReadAt(p []byte, offset int64) (n int, err error) {
	err = f.guard.read(func() (err error) {
		n, err = f.file.ReadAt(p, offset)
		return err
	})
	return n, err
}

func (f guardedFile) WriteAt(p []byte, offset int64) (int, error) {
	return result(f.guard.change, func() (int, error) { return f.file.WriteAt(p, offset) })
}

func (f guardedFile) Size() (int64, error) { return result(f.guard.read, f.file.Size) }

func (f guardedFile) Truncate(size int64) error {
	return f.guard.change(func() error { return f.file.Truncate(size) })
}

func (f guardedFile) Sync() error { return f.guard.sync(f.file.Sync) }

func (f guardedFile) StartSync(offset, length int64) { f.hint(f.file.StartSync, offset, length) }

func (f guardedFile) Evict(offset, length int64) { f.hint(f.file.Evict, offset, length) }

func (f guardedFile) hint(give func(offset, length int64), offset, length int64) {
	_ = f.guard.read(func() error { // a failed volume needs no hints
		give(offset, length)
		return nil
	})
}

func (f guardedFile) Close() error { return f.file.Close() }

// gate is a mutex that is held across I/O. Its waiters give up with the volume.
type gate chan struct{}

func newGate() gate { return make(gate, 1) }

func (g *guard) withGate(gate gate, work func() error) error {
	select {
	case gate <- struct{}{}:
		defer func() { <-gate }()
		return work()
	case <-g.life.Done():
		return g.down()
	}
}
