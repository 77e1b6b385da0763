package faults

import (
	"slices"
	"sync"
	"syscall"
	"time"

	"dfsctl/node/disk"
	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/gate"
)

// roomy is the size of a disk that is not full.
const roomy = 1 << 30

// host is a node and its disk, which several faults may have in hand at once.
type host struct {
	*cluster.Node
	syncTime time.Duration

	// gate guards the Node and this group.
	gate gate.Mutex
	// outages counts the faults that keep the node stopped.
	outages int
	// pardons counts the faults that are a reason for the node to end. excused says that there was one in this run of it.
	pardons int
	excused bool

	// mu guards the rest, which the disk's hook reads.
	mu   sync.Mutex
	dice dice
	// disk is nil while the node is being halted.
	disk     *disk.Fake
	ailments []*ailment
	triggers []*trigger
}

// ailment is something wrong with a disk.
type ailment struct {
	capacity int64
	slowness time.Duration
	// hangsUntil holds back every read, write and sync.
	hangsUntil time.Time
	// failing is the share of the operations in ops that fail.
	failing float64
	ops     []disk.Op
	// miswrites are the lengths of the files in which a bit flips when they are synced. It is always in the first chunk,
	// since fragments that are damaged in different places can mend one another.
	miswrites []int64
	// watch is told the path of each operation, and must not block.
	watch func(path string)
}

// trigger fires at the start of a change to a disk, after so many others.
type trigger struct {
	// from, if set, is the operation at which the count begins.
	from  disk.Op
	after int
	fired chan struct{}
}

func newHost(n *cluster.Node, d dice, syncTime time.Duration, running bool) *host {
	h := &host{Node: n, dice: d, syncTime: syncTime}
	if n.MayFail = true; !running {
		h.outages = 1
	}
	h.mount()
	return h
}

// mount brings the node's present disk under the ailments. The caller holds the gate.
func (h *host) mount() {
	h.mu.Lock()
	defer h.mu.Unlock()
	mounted, capacity := h.Fake(), int64(roomy)
	for _, a := range h.ailments {
		if a.capacity > 0 {
			capacity = min(capacity, a.capacity)
		}
	}
	h.disk = mounted
	mounted.SetCapacity(capacity)
	mounted.SetHook(func(op disk.Op, path string) error {
		delay, err := h.judge(mounted, op, path)
		time.Sleep(delay)
		return err
	})
}

func (h *host) unmount() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.disk = nil
}

// judge says how long an operation takes, and whether it fails.
func (h *host) judge(on *disk.Fake, op disk.Op, path string) (delay time.Duration, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if on != h.disk {
		return 0, nil
	}
	syncs := op == disk.OpSync || op == disk.OpSyncDir
	if syncs {
		delay = time.Duration(h.dice.Int64N(int64(h.syncTime)))
	}
	for _, a := range h.ailments {
		if syncs && a.slowness > 0 {
			delay += time.Duration(h.dice.Int64N(int64(a.slowness)))
		}
		if syncs || op == disk.OpRead || op == disk.OpWrite {
			delay = max(delay, time.Until(a.hangsUntil))
		}
		if op == disk.OpSync && a.miswrites != nil && slices.Contains(a.miswrites, on.Files()[path]) {
			_ = on.Rot(path, h.dice.Int64N(8*wire.ChunkSize)) // it may have been removed
		}
		if a.watch != nil {
			a.watch(path)
		}
		if slices.Contains(a.ops, op) && h.dice.Float64() < a.failing {
			err = syscall.EIO
		}
	}
	if op.Changes() {
		h.triggers = slices.DeleteFunc(h.triggers, func(t *trigger) bool {
			if t.from != "" && t.from != op {
				return false
			}
			if t.from, t.after = "", t.after-1; t.after < 0 {
				close(t.fired)
				delay++ // the clock stands still until the fault has struck
			}
			return t.after < 0
		})
	}
	return delay, err
}

// awaitBadMoment most often waits until the node is in the middle of changing its disk.
func (f *fault) awaitBadMoment(h *host) {
	if f.oneIn(4) {
		return
	}
	// The rare operations belong to the delicate work: checkpoints, copies, reopening and deleting.
	t := &trigger{from: pick(f.dice, []disk.Op{"", "", disk.OpRename, disk.OpRemove, disk.OpTruncate, disk.OpCreate}), after: f.IntN(8), fired: make(chan struct{})}
	h.mu.Lock()
	h.triggers = append(h.triggers, t)
	h.mu.Unlock()
	select {
	case <-t.fired:
	case <-time.After(time.Second):
	}
}

// afflict gives the disk an ailment until cure is called.
func (h *host) afflict(a *ailment) (cure func()) {
	change := func(edit func()) {
		h.gate.Lock()
		defer h.gate.Unlock()
		h.mu.Lock()
		edit()
		h.mu.Unlock()
		h.mount()
	}
	change(func() { h.ailments = append(h.ailments, a) })
	return func() {
		change(func() { h.ailments = slices.DeleteFunc(h.ailments, func(other *ailment) bool { return other == a }) })
	}
}

// with runs work under the gate.
func (h *host) with(work func()) {
	h.gate.Lock()
	defer h.gate.Unlock()
	work()
}

// pardon lets the node end with an error, until revoke is called and it has been started again.
func (h *host) pardon() (revoke func()) {
	h.with(func() { h.pardons, h.excused = h.pardons+1, true })
	return func() { h.with(func() { h.pardons-- }) }
}

// examine needs the gate, unless the faults are over.
func (s *Scheduler) examine(h *host) {
	if err := h.Failure(); err != nil && !h.excused {
		s.fail("%s has ended: %w", h.Name, err)
	} else if err != nil {
		s.note("%s has ended, with good reason: %v", h.Name, err)
	}
}

// halt stops hosts at one moment, and keeps them stopped until resume is called. They are in the order of s.hosts.
func (s *Scheduler) halt(stop func(...*cluster.Node), hosts ...*host) (resume func()) {
	var nodes []*cluster.Node
	for _, h := range hosts {
		h.gate.Lock()
		defer h.gate.Unlock()
		nodes = append(nodes, h.Node)
	}
	for _, h := range hosts {
		s.examine(h)
		h.outages++
		h.unmount()
		defer h.mount()
	}
	stop(nodes...)
	return func() {
		for _, h := range hosts {
			h.resume()
		}
	}
}

func (h *host) resume() {
	h.with(func() {
		if h.outages--; h.outages == 0 {
			h.excused = h.pardons > 0
			h.Start()
		}
	})
}

// revive starts the node again if it has ended by itself.
func (s *Scheduler) revive(h *host) {
	var ended bool
	if h.with(func() { ended = h.Failure() != nil }); ended {
		s.halt(s.cluster.Crash, h)()
	}
}
