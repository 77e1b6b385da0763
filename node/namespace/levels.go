package namespace

import (
	"bytes"
	"strings"

	"dfsctl/wire"
)

// The log holds requests, not their effects. So an edit is always applied by the rules of the level
// at which it was logged: any other result would set a replay, or a member of another release, apart.
// This file has every rule that differs between levels, and the code that only an old level runs.

// levelRules are all off at level 1.
type levelRules struct {
	// versioned gives each changed inode a change time and a version.
	versioned bool
	// pathsFromIDs accepts a path that starts at a directory's ID.
	pathsFromIDs bool
	// sharedExtents lets a snapshot's version of a file share its rows, seals a block that has several holders,
	// and bounds the blocks of a concat.
	sharedExtents bool
	// holdersKeepCopies stops one holder of a block from lowering the replication of the others.
	holdersKeepCopies bool
	// fullTrash gives each item a fixed expiry, its command and its parents' rights, and keeps a truncated file's longer version.
	fullTrash bool
	// keptPrivate gives a replacement no wider rights than the file that it replaces, and a concat's target no
	// more readers than its sources. It makes a new home private, and fails an upload whose directory has gone.
	keptPrivate bool
	// latestRights notes changes of rights for the snapshots.
	latestRights bool
	// anyBytes accepts names that are not UTF-8.
	anyBytes bool
	// spacedNames accepts an owner or a group with a space in its name.
	spacedNames bool
	// setID accepts the setuid and setgid bits.
	setID bool
	// boundedDepth refuses a move that would make a path too deep.
	boundedDepth bool
	// shortBatches frees the blocks of long files, and what a session holds, a batch at a time, and bounds a concat.
	shortBatches bool
	// carefulEpochs has a restore start the trash's periods again and set aside the blocks of all unfinished work,
	// and leaves the length of a block from before it alone.
	carefulEpochs bool
	// prunedBySnapshot looks only at what was saved for a snapshot when that is removed.
	prunedBySnapshot bool
	// trashInQuotas charges each item of the trash to its directory, and holds those charges to the quotas of space.
	trashInQuotas bool
	// snapshotAdvice names the snapshots in the refusal of a full quota, which is stored as the call's answer.
	snapshotAdvice bool
	// blockAges notes when each block was written.
	blockAges bool
	// sharedRows marks the blocks that a copy or a moved file shares with others.
	sharedRows bool
	// notedCuts marks a block that a file has cut while others hold it.
	notedCuts bool
}

var rulesByLevel = [wire.NewestLevel + 1]levelRules{
	wire.Level2: {
		versioned: true, pathsFromIDs: true, sharedExtents: true, holdersKeepCopies: true,
		fullTrash: true, keptPrivate: true, latestRights: true, boundedDepth: true, shortBatches: true,
		carefulEpochs:    true,
		anyBytes:         true,
		spacedNames:      true,
		prunedBySnapshot: true,
		trashInQuotas:    true,
		snapshotAdvice:   true,
		sharedRows:       true,
		blockAges:        true,
		notedCuts:        true,
		setID:            true,
	},
}

func (v *View) rules() *levelRules { return &rulesByLevel[v.level] }

// checkPath is wire.CheckAbsolutePath, with the names that the level allows.
func (v *View) checkPath(path string) error {
	if err := wire.CheckAbsolutePath(path); err != nil || v.rules().anyBytes {
		return err
	}
	return wire.CheckUTF8(path)
}

// checkPrincipal is wire.CheckPrincipal, with the names that the level allows.
func (v *View) checkPrincipal(name string) error {
	if !v.rules().spacedNames && strings.Contains(name, " ") {
		return wire.BadPrincipal(name)
	}
	return wire.CheckPrincipal(name)
}

// Level returns the cluster's format level.
func (v *View) Level() wire.Level { return v.level.OrFirst() }

// RaiseLevel is the first edit that a node of the level before cannot apply.
var RaiseLevel = define("raise_level", (*txn).raiseLevel)

// RaiseLevelRequest names the level. One that is not higher changes nothing.
type RaiseLevelRequest struct {
	Level wire.Level `msgpack:"level"`
	// Again says that the cluster had this level before its metadata was put back to an older copy.
	Again bool `msgpack:"again,omitempty"`
}

func (t *txn) raiseLevel(r *RaiseLevelRequest) error {
	if r.Level <= t.Level() {
		return nil
	}
	t.Settings.Level, t.Settings.Version = r.Level, t.LastEdit
	if r.Level > wire.NewestLevel {
		return nil // Apply stops
	}
	if t.startLevel2(); r.Again {
		t.skipLostIDs()
	}
	return nil
}

// startLevel2 gives the state that level 2 adds its first values.
func (ns *Namespace) startLevel2() {
	ns.level, ns.SnapshotsBelow = wire.Level2, ns.NextFile
	ns.trashClock = trashClock{Now: ns.now, At: ns.now, Level1Period: ns.Policy().TrashPeriod}
	for d := range ns.deletions(0) {
		ns.indexDeletion(&d)
	}
	if began := ns.epochBegan(); began != 0 {
		ns.restartTrash(began)
	}
}

// TrashHeldUntil is the date before which the active lets nothing expire at level 1, where the trash has
// no clock that a restore could start again. It is 0 at later levels.
func (ns *Namespace) TrashHeldUntil() wire.Time {
	if began := ns.epochBegan(); began != 0 && !ns.rules().fullTrash {
		return began + millis(ns.Policy().TrashPeriod)
	}
	return 0
}

// expiredAtLevel1 goes by the date, and by the period that the policy has now.
func (ns *Namespace) expiredAtLevel1(now wire.Time, limit int) (due []deletion) {
	for d := range ns.deletions(0) {
		if len(due) == limit || ns.expires(&d, ns.Policy().TrashPeriod) > now {
			break
		}
		due = append(due, d)
	}
	return due
}

// keepAtLevel1 is keep, with a copy of every row of the file.
func (ns *Namespace) keepAtLevel1(n inode, root wire.FileID) inode {
	if n.kind != wire.KindFile {
		return n
	}
	kept := n
	if n.tip().end > 0 {
		kept.list = ns.newFileID()
	}
	for _, x := range ns.copyExtents(&n, &kept) {
		ns.holdBlock(x.block, bySnapshot, root)
	}
	return kept
}

// intoItselfAtLevel1 judges a rename by the text of its paths, which then all start at the root.
func intoItselfAtLevel1(r *wire.RenameRequest) bool { return strings.HasPrefix(r.To+"/", r.From+"/") }

// pruneAtLevel1 searches all the past table, going on from PruneFrom, and drops some of what no snapshot needs any more.
func (ns *Namespace) pruneAtLevel1(budget int) {
	type row struct{ key, value []byte }
	var needless []row
	var kept pastKey // the last that is needed
	var previous pastKey
	from := ns.PruneFrom
	ns.PruneFrom = nil
	for key, value := range ns.past.From(from) {
		var at pastKey
		var needed bool
		if isDeparture(key) {
			needed = ns.snapshots.latest(parseDeparture(key, value)).ID != 0
		} else {
			at = parsePastKey(key)
			if !kept.sameEntry(at) {
				kept = pastKey{}
			}
			// It serves the snapshots after the version before it, up to its own.
			if needed = ns.snapshots.latest(at.root, at.id).ID > kept.id; needed {
				kept = at
			}
		}
		// A batch ends between entries, so that the next knows each version's predecessor.
		if budget--; budget < 0 && (at.root == 0 || !previous.sameEntry(at)) {
			ns.PruneFrom = bytes.Clone(key)
			break
		}
		if previous = at; !needed {
			needless = append(needless, row{bytes.Clone(key), bytes.Clone(value)})
		}
	}
	freed := 0
	for _, r := range needless {
		if !isDeparture(r.key) && freed >= blocksPerEdit && ns.rules().shortBatches {
			ns.PruneFrom = parsePastKey(r.key).entryKey()
			return
		}
		if ns.takePast(r.key); !isDeparture(r.key) && len(r.value) > 0 {
			var n inode
			n.decode(r.value)
			freed += 1 + ns.release(&n, bySnapshot)
		}
	}
}

func (v pastKey) sameEntry(other pastKey) bool {
	return v.root == other.root && v.parent == other.parent && v.name == other.name
}
