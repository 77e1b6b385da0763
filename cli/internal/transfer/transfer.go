// Package transfer copies files and trees, many at a time, between the local disk and a cluster
// in any direction. No file gets its final name before it is whole and durable.
package transfer

import (
	"context"
	"errors"
	"io"
	"iter"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sync/semaphore"

	"dfsctl/cli/internal/progress"
	"dfsctl/wire"
	"dfsctl/wire/descriptors"
	"dfsctl/wire/workers"
)

// Entry is a file, stream, symbolic link or directory of a Source.
type Entry struct {
	Path string
	wire.FileStatus
	// Extras are known once the entry has been inspected or opened.
	Extras
	// Depth counts the names at the end of Path that listings gave. A link that takes the place of one of them
	// is not followed. It is 0 for what the user named, and for what a link leads to.
	Depth int
	// HardLinked means that a local file has other names too.
	HardLinked bool
	// Unreadable, if set, says why the Source can describe a file but not read it.
	Unreadable string

	device uint64
	above  *lineage // only while links are followed
}

// NewEntry returns the entry at path. A link has no content, so its size is 0.
func NewEntry(path string, status wire.FileStatus) Entry {
	if status.IsLink() {
		status.Size = 0
	}
	return Entry{Path: path, FileStatus: status}
}

// CheckReadable returns an Invalid error for a file that is Unreadable.
func (e *Entry) CheckReadable() error {
	if e.Unreadable == "" {
		return nil
	}
	return wire.Invalid.Errorf("%s", e.Unreadable)
}

// HasExtras reports whether there is anything to inspect.
func (e *Entry) HasExtras() bool { return e.HasACL || e.HasXattrs }

// UnknownSize is the Size of a stream.
const UnknownSize = -1

// Source is where a copy reads.
type Source interface {
	// List yields the entries of dir in bytewise order. An error is about the entry that comes with
	// it, which is dir itself if the listing has failed.
	List(ctx context.Context, dir Entry) iter.Seq2[Entry, error]
	// Inspect returns the Extras of an entry. It costs nothing unless the entry HasExtras.
	Inspect(ctx context.Context, entry Entry) (Extras, error)
	// Open returns the content of file, and its status and Extras as of that content.
	Open(ctx context.Context, file Entry) (io.ReadCloser, Entry, error)
}

// Target is where a copy writes.
type Target interface {
	// MakeDir makes a directory, or returns the one that exists.
	MakeDir(ctx context.Context, dir Task) (old *Entry, err error)
	// Finish sets the attributes that are preserved: a directory's when everything in it is done.
	Finish(ctx context.Context, task Task) error
	// Store writes a file or link. If it returns a function, that does the rest, which is mostly waiting.
	Store(ctx context.Context, file Task, content io.Reader) (finish func() error, err error)
}

// Task is one file or tree to copy, and the path that it gets.
type Task struct {
	From Entry
	To   string
	// Old is what was seen at To, if anything.
	Old *Entry
	// Kept is the size of Old, if the source may only have grown since it was copied there.
	Kept int64
	// Nested means that To's directory is part of the same copy. If that has gone, it is not made again.
	Nested bool
	// Shared means that To is a directory that may hold other things, so it is never opened wider.
	Shared bool
}

// IsGone reports whether err says that a path, on either kind of side, names nothing.
func IsGone(err error) bool {
	return errors.Is(err, wire.NotFound) || errors.Is(err, DiskError{syscall.ENOENT})
}

// Totals counts what was copied.
type Totals struct {
	Files       int64 `json:"files"`
	Directories int64 `json:"directories"`
	Bytes       int64 `json:"bytes"`
	// Links and HardLinks count those of the Files that are symbolic links, and whose sources have other names too.
	Links     int64 `json:"links,omitempty"`
	HardLinks int64 `json:"hard_links,omitempty"`
}

// AddFile counts a file that is copied.
func (t *Totals) AddFile(file *Task) {
	t.Files++
	t.Bytes += file.From.Size - file.Kept
	if file.From.IsLink() {
		t.Links++
	} else if file.From.HardLinked {
		t.HardLinks++
	}
}

// Copier copies from one place to another. A failure is reported, and stops nothing else.
type Copier struct {
	Source Source
	Target Target
	// Threads is how many files move at once. Zero means many small ones or a few large ones.
	Threads   int
	Bandwidth Bandwidth
	Meter     *progress.Meter
	// StopAtFailure makes the first failure end the copy.
	StopAtFailure bool
	// Copied, if set, is told of each file that is done, concurrently, with the size that it had and the bytes that it Kept.
	Copied func(Task)
	// Vanished, if set, is told of each file that had gone when its turn came, which is then no failure.
	Vanished func(Task)
	// ReadFailed and WriteFailed are told of failures, concurrently.
	ReadFailed, WriteFailed func(path string, err error)
}

const (
	// A moving file takes a slot for each slotBytes, up to maxSlotsPerFile, which bounds memory.
	slots           = 128
	slotBytes       = wire.MaxSmallBlock
	maxSlotsPerFile = slots / 3
	// maxUnfinished bounds the files that are moving or waiting for a sync. Each holds a descriptor
	// and may hold its directory's, so a low limit of open files allows fewer.
	maxUnfinished = 384
	maxWalkers    = 16
)

type run struct {
	*Copier
	stop                        context.CancelFunc
	workers                     *workers.Pool
	halted                      atomic.Bool
	moving, unfinished, walkers *semaphore.Weighted

	mu     sync.Mutex
	totals Totals
}

func (r *run) count(add func(*Totals)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	add(&r.totals)
}

func (c *Copier) newRun(ctx context.Context) (context.Context, *run) {
	ctx, stop := context.WithCancel(ctx)
	r := &run{
		Copier:     c,
		workers:    workers.New(ctx),
		stop:       stop,
		moving:     semaphore.NewWeighted(slots),
		unfinished: semaphore.NewWeighted(int64(min(maxUnfinished, descriptors.Share(4)))),
		walkers:    semaphore.NewWeighted(int64(min(maxWalkers, descriptors.Share(64)))),
	}
	if c.Threads > 0 {
		r.moving = semaphore.NewWeighted(int64(c.Threads))
	}
	return ctx, r
}

// RunFiles copies files whose directories exist. The caller announces them to the Meter.
func (c *Copier) RunFiles(ctx context.Context, files iter.Seq[Task]) {
	ctx, r := c.newRun(ctx)
	defer r.stop()
	var all sync.WaitGroup
	for file := range files {
		if r.startFile(ctx, file, &all); ctx.Err() != nil {
			break
		}
	}
	all.Wait()
}

// Run carries out tasks and returns when all are over.
func (c *Copier) Run(ctx context.Context, tasks []Task) Totals {
	ctx, r := c.newRun(ctx)
	defer r.stop()
	if c.Meter.Visible() {
		go func() {
			for _, task := range tasks {
				c.measure(ctx, task.From)
			}
			c.Meter.Settle()
		}()
	}
	var all sync.WaitGroup
	var names twins
	for _, task := range tasks {
		if r.isDistinct(&names, task) {
			r.start(ctx, task, &all)
		}
	}
	all.Wait()
	return r.totals
}

// measure walks ahead of the copy, which is left to report what is wrong.
func (c *Copier) measure(ctx context.Context, entry Entry) {
	if !entry.Dir {
		c.Meter.Expect(entry.Size)
		return
	}
	for child, err := range c.Source.List(ctx, entry) {
		if err == nil && ctx.Err() == nil {
			c.measure(ctx, child)
		}
	}
}

// start begins a task as soon as there is room, and adds it to group.
func (r *run) start(ctx context.Context, task Task, group *sync.WaitGroup) {
	switch {
	case !task.From.Dir:
		r.startFile(ctx, task, group)
	case r.walkers.TryAcquire(1):
		group.Go(func() {
			defer r.walkers.Release(1)
			r.walk(ctx, task, group)
		})
	default:
		r.walk(ctx, task, group)
	}
}

func (r *run) walk(ctx context.Context, dir Task, group *sync.WaitGroup) {
	var err error
	if dir.From.Extras, err = r.Source.Inspect(ctx, dir.From); err != nil {
		r.fail(r.ReadFailed, dir.From.Path, err)
		return
	}
	old, err := r.Target.MakeDir(ctx, dir)
	if err != nil {
		r.fail(r.WriteFailed, dir.To, err)
		return
	}
	dir.Old, dir.Shared = old, old != nil
	var children sync.WaitGroup
	var names twins
	for child, err := range r.Source.List(ctx, dir.From) {
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			r.fail(r.ReadFailed, child.Path, err)
		} else if task := (Task{From: child, To: wire.JoinPath(dir.To, child.Name), Nested: true}); r.isDistinct(&names, task) {
			r.start(ctx, task, &children)
		}
	}
	group.Go(func() {
		if children.Wait(); ctx.Err() != nil {
			return
		}
		if err := r.Target.Finish(ctx, dir); err != nil {
			r.fail(r.WriteFailed, dir.To, err)
		} else {
			r.count(func(t *Totals) { t.Directories++ })
		}
	})
}

func (r *run) startFile(ctx context.Context, file Task, group *sync.WaitGroup) {
	if r.unfinished.Acquire(ctx, 1) != nil {
		return
	}
	weight := r.weigh(file.From.Size)
	if r.moving.Acquire(ctx, weight) != nil {
		return
	}
	group.Add(1)
	r.workers.Go(func() {
		defer group.Done()
		defer r.unfinished.Release(1)
		defer r.Meter.FileDone()
		content := &meteredReader{meter: r.Meter}
		finish, err := r.move(ctx, &file, content)
		r.moving.Release(weight)
		if finish != nil {
			err = finish()
		}
		switch {
		case content.source == nil && IsGone(content.err) && r.Vanished != nil:
			r.Vanished(file)
		case content.err != nil:
			r.fail(r.ReadFailed, file.From.Path, content.err)
		case err != nil:
			r.fail(r.WriteFailed, file.To, err)
		default:
			copied := file
			copied.From.Size = file.Kept + content.count
			r.count(func(t *Totals) { t.AddFile(&copied) })
			if r.Copied != nil {
				r.Copied(copied)
			}
		}
		r.Meter.Advance(max(file.From.Size-content.count, 0))
	})
}

// fail reports a failure, unless it only follows from one that has ended the copy.
func (r *run) fail(report func(string, error), path string, err error) {
	if !r.StopAtFailure {
		report(path, err)
	} else if !r.halted.Swap(true) {
		report(path, err)
		r.stop()
	}
}

func (r *run) weigh(size int64) int64 {
	switch {
	case r.Threads > 0:
		return 1
	case size == UnknownSize:
		return maxSlotsPerFile
	}
	return min(1+size/slotBytes, maxSlotsPerFile)
}

func (r *run) move(ctx context.Context, file *Task, content *meteredReader) (finish func() error, err error) {
	if file.From.IsLink() {
		return r.Target.Store(ctx, *file, nil)
	}
	if file.Kept > 0 {
		if finish, err = r.grow(ctx, *file, content); err == nil {
			return finish, nil
		}
		r.Meter.Advance(-content.count)
		file.Kept, *content = 0, meteredReader{meter: r.Meter}
	}
	source, now, err := r.Source.Open(ctx, file.From)
	if err != nil {
		content.err = err
		return nil, err
	}
	defer source.Close()
	content.source = r.Bandwidth.Limit(ctx, source)
	opened := *file
	opened.From = now
	return r.Target.Store(ctx, opened, content)
}

// meteredReader counts what is read, and remembers a failure so that the source gets the blame.
type meteredReader struct {
	source io.Reader
	meter  *progress.Meter
	count  int64
	err    error
}

func (m *meteredReader) Read(p []byte) (int, error) {
	n, err := m.source.Read(p)
	m.count += int64(n)
	m.meter.Advance(int64(n))
	if err != nil && !errors.Is(err, io.EOF) {
		m.err = err
	}
	return n, err
}
