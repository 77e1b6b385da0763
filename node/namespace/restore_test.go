package namespace_test

import (
	"testing"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// runFor lets time pass as an active NameNode would.
func (h *harness) runFor(d time.Duration) {
	for ; d > 0; d -= time.Minute {
		h.now += wire.Time(time.Minute.Milliseconds())
		if request, due := h.ns.TrashDue(h.now, time.Minute); due {
			mustApply(h, namespace.ExpireTrash, nameNode, &request)
		}
	}
	h.reclaim()
}

func TestARestoreStartsEachItemsPeriodAgain(t *testing.T) {
	restore := func(h *harness) { mustApply(h, namespace.Restored, nameNode, &wire.Empty{}) }
	for name, test := range map[string]struct {
		level wire.Level
		lose  func(*harness)
	}{
		"level 1": {wire.Level1, restore},
		"level 2": {wire.Level2, restore},
		"raised afterwards": {wire.Level1, func(h *harness) {
			restore(h)
			mustApply(h, namespace.RaiseLevel, nameNode, &namespace.RaiseLevelRequest{Level: wire.Level2, Again: true})
		}},
		"accepted rollback": {wire.Level2, func(h *harness) {
			mustApply(h, namespace.NoteRollback, nameNode, &namespace.Rollback{Seen: wire.Mark{Floor: h.ns.Mark().Floor + 1}})
			try(h.connect(admin), namespace.SetSafeMode, &wire.SetSafeModeRequest{Force: true}, nil)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newHarnessAt(t, test.level).connect(admin)
			period, block := c.ns.Policy().TrashPeriod, c.put("/f", 10)
			c.remove("/f")
			c.runFor(period - 5*time.Minute)
			c.now += wire.Time(10 * period.Milliseconds())
			test.lose(c.harness)
			c.runFor(period / 2)
			h := c.restore(c.ns.Image(), len(c.log))
			h.runFor(period/2 - 5*time.Minute)
			h.expectFate(block, namespace.Held)
			h.runFor(10 * time.Minute)
			h.expectFate(block, namespace.Garbage)
		})
	}
}

func TestARestoreSetsAsideTheBlocksOfUnfinishedWork(t *testing.T) {
	c := newHarness(t).connect(admin)
	stage := try(c, namespace.OpenStage, &wire.OpenStageRequest{Path: "/tree"}, nil).File.ID
	staged := c.put(wire.PathIn(stage, wire.StagedTree+"/deep/f"), 10)
	try(c, namespace.Create, &wire.CreateRequest{Path: "/work/anchor", Kind: wire.CreateAnchor}, nil)
	anchored, pinned, live := c.put("/work/f", 10), c.put("/pinned", 10), c.put("/live", 10)
	for _, path := range []string{"/pinned", "/pinned", "/live"} {
		try(c, namespace.Pin, &wire.PinRequest{Path: path}, nil)
	}
	try(c, namespace.Delete, &wire.DeleteRequest{Path: "/pinned", SkipTrash: true}, nil)

	mustApply(c.harness, namespace.Restored, nameNode, &wire.Empty{})
	c = c.restore(c.ns.Image(), len(c.log)).connect(admin)
	try(c, namespace.Delete, &wire.DeleteRequest{Path: "/live", SkipTrash: true}, nil)
	c.runFor(c.ns.Policy().TrashPeriod + 5*time.Minute)
	for _, id := range []wire.BlockID{staged, anchored, pinned} {
		c.expectFate(id, namespace.Foreign)
	}
	c.expectFate(live, namespace.Garbage)
}
