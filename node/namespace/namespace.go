// Package namespace is the NameNode's state machine: the tree, its blocks, sessions, leases and
// the trash. It does no I/O and reads no clock, so the same edits always give the same state.
//
// It does not lock. Reads may run together, but not beside Apply or Freeze.
package namespace

import (
	"sync/atomic"

	"dfsctl/node/table"
	"dfsctl/wire"
)

// The root's owner and group.
const (
	systemOwner = wire.RootOwner
	systemGroup = "supergroup"
)

// Namespace is all the state that the log determines.
type Namespace struct {
	View
	scalars
	groups
	principalIDs map[string]principal
	history      history
	nodes        map[wire.NodeName]NodeRecord
	sessions     map[wire.SessionID]*session
	// sessionCounts is by user.
	sessionCounts map[string]int
	leases        map[wire.FileID]*Lease
	// leased has the keys of leases, in order.
	leased     table.Table
	placements map[wire.FileID]Rule
	// deepRule spares each block of a file the same long climb.
	deepRule    atomic.Pointer[foundRule]
	lastStorage atomic.Pointer[foundStorage]
	// ranges maps the end of each open range to its session, so that a block finds its range.
	ranges  table.Table
	effects Effects
	// now is the time of the edit being applied.
	now wire.Time
	// tokenRevoked is the last edit since the image that revoked an access token.
	tokenRevoked wire.TxID
	// These are derived from the view's tables.
	heights         table.Table // (directory, height) → how many subdirectories have it
	trashByDeadline table.Table // (deadline, item) → nothing
	trashVersions   table.Table // (digest of the path and the user, item) → nothing
	spares          table.Table // (directory, item) → nothing
	latestByChange  table.Table // (transaction, key in latest) → nothing
	valueIDs        table.Table // an interned value's SHA-256 → its number
	growable        table.Table // (block, file) → nothing, for the last block of each open file that is not sealed
	saved           int64       // the sum of the blocks' Saved
	// watched remembers watchers, until the edit ends or a directory moves.
	watched map[wire.FileID][]snapshot
	// These wait for the end of the edit.
	referred     map[valueID]int64
	charges      charges
	unsettled    []unsettledHeight
	trashCharges []trashCharge
	trashedFrom  []wire.FileID
}

// scalars is the state of fixed or bounded size.
type scalars struct {
	LastEdit  wire.TxID         `msgpack:"last_edit"`
	Settings  wire.NodeSettings `msgpack:"settings"`
	Epoch     uint64            `msgpack:"epoch"`
	SafeMode  SafeMode          `msgpack:"safe_mode"`
	Balancer  wire.BalancerRun  `msgpack:"balancer"`
	NextFile  wire.FileID       `msgpack:"next_file"`
	NextTrash wire.TrashID      `msgpack:"next_trash"`
	NextStamp wire.Stamp        `msgpack:"next_stamp"`
	// PruneFrom is where the search goes on for what was kept by snapshots deleted at level 1. It is empty when that is done.
	PruneFrom []byte `msgpack:"prune_from,omitempty"`
	// SnapshotsBelow is above the ID of everything that is in a snapshot.
	SnapshotsBelow wire.FileID `msgpack:"snapshots_below,omitempty" level:"2"`
	// Forgiven is the floor below which marks belong to histories that an operator has given up.
	Forgiven wire.BlockID `msgpack:"forgiven"`
	// TailsFrom is the first block whose tail has not been given up in this epoch.
	TailsFrom wire.BlockID `msgpack:"tails_from,omitempty" level:"2"`
	// VersionBase is added to a transaction's ID to make the version of what it changes.
	VersionBase wire.FileVersion `msgpack:"version_base,omitempty" level:"2"`
	// LastValue is the number of the value that was interned last.
	LastValue valueID `msgpack:"last_value,omitempty" level:"2"`
	// ReweighAfter is the last edit that may have left work for Reweigh.
	ReweighAfter wire.TxID `msgpack:"reweigh_after,omitempty" level:"2"`
	// Holders keep the copy of the metadata, and DeadNodes are dead, as noted in HoldersEpoch.
	Holders      []wire.NodeName `msgpack:"holders,omitempty" level:"2"`
	DeadNodes    []wire.NodeName `msgpack:"dead_nodes,omitempty" level:"2"`
	HoldersEpoch uint64          `msgpack:"holders_epoch,omitempty" level:"2"`
	// Tokens are in order of their IDs.
	Tokens []tokenRecord `msgpack:"tokens,omitempty"`
	// SigningKey derives the signing secrets of tokens. Unlike the Settings, it goes to no DataNode.
	SigningKey []byte `msgpack:"signing_key,omitempty" level:"2"`
}

// Effects is what edits did that those who track replicas and sessions must hear of.
type Effects struct {
	// Blocks were added, changed or let go. So were the fragments among them, or their IDs can no longer be committed.
	Blocks []wire.BlockID
	// Stored were committed, with the nodes that their writers named.
	Stored []wire.StoredBlock
	// Closed are ranges whose unused IDs can no longer be committed.
	Closed []wire.BlockRange
	// Nodes were enrolled, changed or forgotten.
	Nodes []wire.NodeName
	// Rules means that any block may have come under another placement or storage rule.
	Rules bool
	// Epoch means that lost edits were given up.
	Epoch bool
}

// New returns the namespace of a freshly formatted cluster.
func New(level wire.Level, policy wire.Policy, key wire.TokenKey, now wire.Time) *Namespace {
	ns := empty()
	ns.scalars = scalars{
		Settings: wire.NodeSettings{Policy: policy, Keys: wire.TokenKeys{key}},
		NextFile: firstFileID, NextTrash: 1, NextStamp: wire.FirstStamp + 1,
	}
	if ns.now = now; level > wire.Level1 {
		ns.Settings.Level = level
		ns.startLevel2()
	}
	ns.putDirectory(trashID, directory{})
	ns.attach(0, "", inode{
		id: rootID, kind: wire.KindDirectory, rights: rights{owner: ns.principal(systemOwner), group: ns.principal(systemGroup), mode: 0o755}, mtime: now, atime: now,
	})
	ns.settle()
	return ns
}

func empty() *Namespace {
	return &Namespace{
		principalIDs:  map[string]principal{},
		nodes:         map[wire.NodeName]NodeRecord{},
		sessions:      map[wire.SessionID]*session{},
		sessionCounts: map[string]int{},
		leases:        map[wire.FileID]*Lease{},
		placements:    map[wire.FileID]Rule{},
	}
}

// Policy returns the cluster's policy, which the caller must not change.
func (ns *Namespace) Policy() *wire.Policy { return &ns.Settings.Policy }

// TakeEffects returns the effects since it was last called. They are valid until the next Apply.
func (ns *Namespace) TakeEffects() Effects {
	e := ns.effects
	ns.effects = Effects{Blocks: e.Blocks[:0], Stored: e.Stored[:0]}
	return e
}

// principal returns the number that stands for a user's or group's name.
func (ns *Namespace) principal(name string) principal {
	id, ok := ns.principalIDs[name]
	if !ok {
		id = principal(len(ns.principals))
		ns.principals = append(ns.principals, name)
		ns.principalIDs[name] = id
	}
	return id
}

func (ns *Namespace) newFileID() wire.FileID {
	ns.NextFile++
	return ns.NextFile - 1
}
