package faults

import (
	"time"

	"dfsctl/node/disk"
	"dfsctl/test/cluster"
	"dfsctl/wire"
)

func (f *fault) crash() {
	h := f.victim()
	f.awaitBadMoment(h)
	f.crashNow(h)
}

func (f *fault) crashNow(h *host) {
	f.note("%s crashes, for %v", h.Name, f.lasts)
	resume := f.halt(f.cluster.Crash, h)
	time.Sleep(f.lasts)
	resume()
	f.perhapsRelapse(h)
}

// perhapsRelapse cuts the power while the hosts are still recovering.
func (f *fault) perhapsRelapse(hosts ...*host) {
	if f.oneIn(4) {
		f.lasts /= 2
		f.cutPowerOf(hosts...)
	}
}

func (f *fault) restart() {
	h := f.victim()
	f.note("%s is stopped, for %v", h.Name, f.lasts)
	defer f.halt(stopCleanly, h)()
	time.Sleep(f.lasts)
}

func stopCleanly(nodes ...*cluster.Node) {
	for _, n := range nodes {
		n.Stop()
	}
}

func (f *fault) cutPower() { f.cutPowerOf(f.victim()) }

func (f *fault) cutAllPower() {
	f.lasts /= 4
	f.cutPowerOf(pick(f.dice, [][]*host{f.hosts, f.hosts, f.members, f.dataNodes})...)
}

// cutPowerOf tears what was not synced, or loses all of it. Nobody hears of the end before the hosts are back.
func (f *fault) cutPowerOf(hosts ...*host) {
	f.awaitBadMoment(pick(f.dice, hosts))
	f.cutPowerNow(hosts...)
}

func (f *fault) cutPowerNow(hosts ...*host) {
	tearing := f.Rand
	if f.oneIn(3) {
		tearing = nil
	}
	f.note("%v lose power, for %v", names(hosts), f.lasts)
	mend := f.network.Break(silence(names(hosts), []wire.NodeName{anyone})...)
	resume := f.halt(func(nodes ...*cluster.Node) { f.cluster.PowerCut(tearing, nodes...) }, hosts...)
	time.Sleep(f.lasts)
	mend()
	resume()
	f.perhapsRelapse(hosts...)
}

// fillDisk leaves a little room, or none. A DataNode must get over that by itself, but a member may need a restart.
func (f *fault) fillDisk() {
	h := f.victim()
	room := int64(f.between(1, 1<<20))
	f.awaitBadMoment(h)
	var usage disk.Usage
	h.with(func() { usage, _ = h.Fake().Crash().Usage("/") }) // the copy has no ailments
	if h.Role() != "" {
		defer f.mendedByRestart(h)()
	}
	defer h.afflict(&ailment{capacity: usage.Total - usage.Free + room})()
	f.endure("the disk of %s has %d bytes free", h.Name, room)
}

func (f *fault) failDisk() {
	h := f.victim()
	a := &ailment{failing: pick(f.dice, []float64{0.02, 0.2, 1}), ops: pick(f.dice, [][]disk.Op{
		{disk.OpSync}, {disk.OpSyncDir}, {disk.OpWrite, disk.OpTruncate}, {disk.OpRead},
		{disk.OpCreate, disk.OpRename, disk.OpRemove, disk.OpMkdir}, {disk.OpOpen, disk.OpStat, disk.OpReadDir},
	})}
	defer f.mendedByRestart(h)()
	f.awaitBadMoment(h)
	defer h.afflict(a)()
	f.endure("%g of %v fail on the disk of %s", a.failing, a.ops, h.Name)
}

// hungAfter is about when a DataNode gives a volume up.
const hungAfter = 25 * time.Second

func (f *fault) slowDisk() {
	h := f.victim()
	a := &ailment{slowness: f.between(f.lasts/20, f.lasts)}
	if a.slowness > hungAfter {
		defer f.mendedByRestart(h)()
	}
	defer h.afflict(a)()
	f.endure("a sync takes up to %v on %s", a.slowness, h.Name)
}

// stall leaves a DataNode on the network, while nothing that needs its disk gets done.
func (f *fault) stall() {
	h := pick(f.dice, f.dataNodes)
	f.awaitBadMoment(h)
	if f.lasts > hungAfter {
		defer f.mendedByRestart(h)()
	}
	defer h.afflict(&ailment{hangsUntil: time.Now().Add(f.lasts)})()
	f.endure("the disk of %s hangs", h.Name)
}

// mendedByRestart lets a node give up, and returns what its operator does once the disk is well.
func (f *fault) mendedByRestart(h *host) (restart func()) {
	revoke := h.pardon()
	return func() {
		revoke()
		f.note("%s is restarted", h.Name)
		f.halt(f.cluster.Crash, h)()
	}
}

// jumpClock sets a NameNode's clock wrong, and then right again.
func (f *fault) jumpClock() {
	h, by := f.member(), f.between(time.Second, 50*time.Hour)*time.Duration(pick(f.dice, []int{-1, 1}))
	h.JumpClock(by)
	defer h.JumpClock(-by)
	f.endure("the clock of %s jumps by %v", h.Name, by)
}
