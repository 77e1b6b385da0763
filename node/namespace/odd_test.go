package namespace_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

func TestARestoreIntoAStageMakesTheParentsThatTheStageLacks(t *testing.T) {
	_, c := openCluster(t)
	c.put("/a/b/f", 1)
	item := c.remove("/a/b/f")
	stage := try(c, namespace.OpenStage, &wire.OpenStageRequest{Path: "/a"}, nil).File.ID
	to := wire.PathIn(stage, wire.StagedTree+"/b/f")
	try(c, namespace.RestoreTrash, &wire.RestoreTrashRequest{Path: "/a/b/f", To: to, ID: item}, nil)
	c.expectRead(ann, to, nil)
}

// oddUser makes calls that no program would, on so few names that many succeed.
type oddUser struct {
	*client
	*rand.Rand
	stages, files []wire.FileID
	pins          []wire.PinID
}

func oneOf[T any](u *oddUser, values ...T) (value T) {
	if len(values) > 0 {
		value = values[u.IntN(len(values))]
	}
	return value
}

func (u *oddUser) coin() bool { return u.IntN(2) == 0 }

func (u *oddUser) below() string {
	var names string
	for range u.IntN(3) {
		names += oneOf(u, "/a", "/a", "/b")
	}
	return names
}

func (u *oddUser) path() string {
	anyID := wire.FileID(u.Uint64N(uint64(min(u.ns.NextFile, 100))))
	return oneOf(u, "/a", "/a", "/a", "/b", "/user/ann", wire.PathIn(anyID, ""), wire.PathIn(oneOf(u, u.stages...), wire.StagedTree)) + u.below()
}

func (u *oddUser) snapshotPath() string {
	return oneOf(u, "", "/a", "/b") + "/.snapshot/" + oneOf(u, "s", "t") + u.below()
}

func (u *oddUser) block() *wire.StoredBlock {
	if u.coin() {
		return nil
	}
	return u.store(1 + u.Int64N(9))
}

func (u *oddUser) opened(outcome namespace.Outcome, err error) {
	if err == nil {
		u.files = append(u.files[max(len(u.files)-2, 0):], outcome.File.ID)
	}
}

func (u *oddUser) act() {
	c, snapshot := u.client, &wire.SnapshotRequest{Path: oneOf(u, "/", "/a", "/b"), Name: oneOf(u, "s", "t")}
	switch u.IntN(22) {
	case 0:
		_, _ = call(c, namespace.Mkdir, &wire.MkdirRequest{Path: u.path(), Mode: oneOf[wire.Mode](u, 0o777, 0o777, 0o700), Parents: true})
	case 1, 2:
		_, _ = call(c, namespace.Create, &wire.CreateRequest{Path: u.path(), Overwrite: true, SkipTrash: u.coin(), Block: u.block()})
	case 3:
		u.opened(call(c, namespace.Create, &wire.CreateRequest{Path: u.path(), Overwrite: true, Kind: wire.CreateKind(u.IntN(int(wire.CreateAnchor) + 1))}))
	case 4:
		u.opened(call(c, namespace.Append, &wire.AppendRequest{Path: u.path(), Atomic: u.coin()}))
	case 5, 6:
		_, _ = call(c, namespace.Commit, &wire.CommitRequest{File: oneOf(u, u.files...), Block: u.block(), Seal: u.coin(), Close: u.IntN(3) == 0})
	case 7:
		_, _ = call(c, namespace.Abandon, &wire.AbandonRequest{File: oneOf(u, u.files...)})
	case 8:
		_, _ = call(c, namespace.Rename, &wire.RenameRequest{From: u.path(), To: u.path(), Overwrite: true, SkipTrash: u.coin()})
	case 9:
		_, _ = call(c, namespace.Delete, &wire.DeleteRequest{Path: u.path(), Recursive: true, SkipTrash: u.IntN(4) == 0})
	case 10:
		_, _ = call(c, namespace.Truncate, &wire.TruncateRequest{Path: u.path(), Length: u.Int64N(9), SkipTrash: u.coin()})
	case 11:
		_, _ = call(c, namespace.Concat, &wire.ConcatRequest{Target: u.path(), Sources: []string{u.path()}})
	case 12, 13:
		item := oneOf(u, u.trash(admin, wire.ListTrashRequest{})...)
		_, _ = call(c, namespace.RestoreTrash, &wire.RestoreTrashRequest{ID: item.ID, Path: item.Path + oneOf(u, "", u.below()), To: oneOf(u, "", u.path()), Swap: true})
	case 14:
		_, _ = call(c, namespace.EmptyTrash, &wire.EmptyTrashRequest{Items: []wire.TrashID{oneOf(u, u.trash(admin, wire.ListTrashRequest{})...).ID}})
	case 15:
		_, _ = call(c, oneOf(u, namespace.CreateSnapshot, namespace.DeleteSnapshot), snapshot)
	case 16:
		_, _ = call(c, namespace.RestoreFromSnapshot, &wire.RestoreFromSnapshotRequest{Path: u.snapshotPath()})
	case 17:
		if outcome, err := call(c, namespace.OpenStage, &wire.OpenStageRequest{Path: u.path()}); err == nil {
			u.stages = append(u.stages[max(len(u.stages)-1, 0):], outcome.File.ID)
		}
	case 18:
		if outcome, err := call(c, namespace.Pin, &wire.PinRequest{Path: oneOf(u, u.path(), u.snapshotPath())}); err == nil {
			u.pins = append(u.pins, outcome.Pin)
		}
	case 19:
		_, _ = call(c, namespace.SetAttributes, &wire.SetAttributesRequest{Path: u.path(), Attributes: oneOf(u,
			wire.Attributes{Replication: 1 + u.IntN(4)}, wire.Attributes{Mode: new(wire.Mode(0o777))}, wire.Attributes{Owner: "ann"})})
	case 20:
		_, _ = apply(u.harness, namespace.Reclaim, nameNode, &namespace.ReclaimRequest{Entries: 3})
	default:
		u.letGo()
	}
}

func (u *oddUser) letGo() {
	switch u.IntN(4) {
	case 0:
		_, _ = call(u.client, namespace.CloseStage, &wire.CloseStageRequest{Stage: oneOf(u, u.stages...)})
	case 1:
		mustApply(u.harness, namespace.CloseSession, nameNode, &wire.SessionRequest{Session: u.session})
		u.client = u.connect(u.user)
	default:
		_, _ = call(u.client, namespace.Unpin, &wire.UnpinRequest{Pin: oneOf(u, u.pins...)})
	}
}

func TestOddCallsKeepTheCountsRightAndReplayAlike(t *testing.T) {
	const seeds, calls = 60, 600
	for seed := range uint64(seeds) {
		root, asAnn := openCluster(t)
		h, random := root.harness, rand.New(rand.NewPCG(seed, 0))
		users := []*oddUser{{client: root, Rand: random}, {client: asAnn, Rand: random}}
		var replayed *harness
		for i := range calls {
			if i == calls/2 {
				replayed = h.restore(h.ns.Image(), len(h.log))
			}
			users[random.IntN(len(users))].act()
			if i%20 != 0 {
				continue
			}
			if err := h.ns.RecountHolders(); err != nil {
				t.Fatalf("seed %d, call %d: %v", seed, i, err)
			}
		}
		for _, entry := range h.log[len(replayed.log):] {
			replayed.replay(entry)
		}
		if !bytes.Equal(h.bytesOf(h.ns.Image()), h.bytesOf(replayed.ns.Image())) {
			t.Fatalf("seed %d: a replay from an image differs", seed)
		}
		readAll(h.restore(h.ns.Image(), 0).ns)
	}
}

func TestAFileCannotBeDoubledWithoutEnd(t *testing.T) {
	_, c := openCluster(t)
	c.put("/f", 100)
	for blocks := 1; blocks <= wire.MaxConcatBlocks; blocks *= 2 {
		item := try(c, namespace.Truncate, &wire.TruncateRequest{Path: "/f", Length: c.stat("/f").Size - 1}, nil).Trash
		try(c, namespace.RestoreTrash, &wire.RestoreTrashRequest{Path: "/f", To: "/copy", ID: item}, nil)
		try(c, namespace.Concat, &wire.ConcatRequest{Target: "/f", Sources: []string{"/copy"}}, when(2*blocks > wire.MaxConcatBlocks, wire.Invalid))
	}
}
