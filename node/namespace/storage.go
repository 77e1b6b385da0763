package namespace

import (
	"cmp"
	"iter"
	"time"

	"dfsctl/node/table"
	"dfsctl/wire"
)

// SetStorage changes a directory's storage rule.
var SetStorage = define("set_storage", (*txn).setStorage).since(wire.Level2)

const (
	maxStorageRules = 100_000
	// maxRulesOfUsers leaves the rest to administrators.
	maxRulesOfUsers = 50_000
)

func decodeStorageRule(row []byte) (r wire.StorageRule) {
	u := wire.Unpacker{Rest: row}
	r.Fields, r.Replication = wire.StorageFields(u.Uint()), int(u.Uint())
	r.Code.Data, r.Code.Parity, r.MaxCopies = int(u.Uint()), int(u.Uint()), int(u.Uint())
	r.After, r.Tier = time.Duration(u.Uint()), wire.Tier(u.Rest)
	return r
}

func encodeStorageRule(r wire.StorageRule) []byte {
	row := appendUints(nil, uint64(r.Fields), uint64(r.Replication), uint64(r.Code.Data), uint64(r.Code.Parity), uint64(r.MaxCopies), uint64(r.After))
	return append(row, r.Tier...)
}

// storageRule has no fields if the directory has no rule.
func (v *View) storageRule(dir wire.FileID) wire.StorageRule {
	if row, found := v.storage.Get(numberKey(dir)); found {
		return decodeStorageRule(row)
	}
	return wire.StorageRule{}
}

// HasStorageRules reports whether any directory has a storage rule.
func (v *View) HasStorageRules() bool { return v.storage.Len() > 0 }

// StorageRuleCount counts the rules, also those in the trash.
func (v *View) StorageRuleCount() int64 { return int64(v.storage.Len()) }

// StorageOf returns what the rules at and above dir come to. A field that none of them has is zero.
func (v *View) StorageOf(dir wire.FileID) (s wire.Storage) {
	if v.HasStorageRules() {
		s, _ = v.climbStorage(dir)
	}
	return s
}

// climbStorage also reports whether dir is in the tree, or is being built for it.
func (v *View) climbStorage(dir wire.FileID) (s wire.Storage, inTree bool) {
	var found wire.StorageFields
	v.futureLineage(dir, func(above, _ wire.FileID) bool {
		rule := v.storageRule(above)
		s, found, inTree = s.With(rule.Storage, rule.Fields&^found), found|rule.Fields, above == rootID
		return true
	})
	return s, inTree
}

// ReplicationIn returns the replication of a new file in dir whose writer asks for none.
func (ns *Namespace) ReplicationIn(dir wire.FileID) int {
	return cmp.Or(ns.StorageOf(dir).Replication, ns.Policy().Replication)
}

// RulesSteerWriters reports whether some rule may give new blocks another replication or tier than the cluster does.
func (v *View) RulesSteerWriters() bool {
	const worthReading = 64
	if v.storage.Len() > worthReading {
		return true
	}
	for _, rule := range v.StorageRules(0) {
		if rule.Fields&(wire.StorageReplication|wire.StorageTier) != 0 {
			return true
		}
	}
	return false
}

// mayConvertBlocks reports whether any block could have to change its form or tier. Without a rule, coded ones go back to copies.
func (v *View) mayConvertBlocks() bool { return v.HasStorageRules() || v.CodedCount() > 0 }

// changesStorage reports whether the blocks below dir may come under other rules if it moves to parent.
func (v *View) changesStorage(dir, parent wire.FileID) bool {
	if !v.mayConvertBlocks() {
		return false
	}
	d, _ := v.directory(dir)
	before, wasInTree := v.climbStorage(d.parent)
	after, inTree := v.climbStorage(parent)
	return before != after || wasInTree != inTree
}

func (t *txn) setStorage(r *wire.SetStorageRequest) error {
	dir, err := t.findOwnDirectory(r.Path)
	if err := firstError(err, errorAt(r.Rule.Check(), r.Path)); err != nil {
		return err
	}
	old := t.storageRule(dir.id)
	rule := old.Changed(r.Rule, r.Clear)
	switch count := t.storage.Len(); {
	case rule == old:
		return nil
	case rule.Fields == 0:
		t.storage.Delete(numberKey(dir.id))
	case old.Fields == 0 && (count >= maxStorageRules || count >= maxRulesOfUsers && !isAdmin(t.user)):
		return wire.OverQuota.Errorf("the cluster has %d storage rules, which is the most; set one on a directory above several instead", count).At(r.Path)
	default:
		t.storage.Put(numberKey(dir.id), encodeStorageRule(rule))
	}
	t.effects.Rules = true
	return nil
}

// DescribeStorage returns the rules at and above path.
func (ns *Namespace) DescribeStorage(user *wire.Identity, path string) (wire.StorageReply, error) {
	p, err := ns.find(user, path)
	if err != nil {
		return wire.StorageReply{}, err
	}
	dir := p.dir.id
	if p.target.isDir() {
		dir = p.target.id
	}
	reply := wire.StorageReply{Dir: ns.pathOfDirectory(dir), Replication: ns.Policy().Replication}
	var found wire.StorageFields
	ns.futureLineage(dir, func(above, _ wire.FileID) bool {
		if rule := ns.storageRule(above); rule.Fields&^found != 0 {
			reply.Rules = append(reply.Rules, wire.DirectoryRule{Dir: ns.pathOfDirectory(above), StorageRule: rule})
			if above != dir { // what dir would inherit is of use too
				found |= rule.Fields
			}
		}
		return true
	})
	return reply, nil
}

// StorageRules yields those of the directories after an ID, also of those in the trash.
func (v *View) StorageRules(after wire.FileID) iter.Seq2[wire.FileID, wire.StorageRule] {
	return func(yield func(wire.FileID, wire.StorageRule) bool) {
		for key, row := range v.storage.From(append(numberKey(after), 0)) {
			if dir, _ := table.CutNumber[wire.FileID](key); !yield(dir, decodeStorageRule(row)) {
				return
			}
		}
	}
}

// ListStorage returns a page of the rules at or below a path that the user may list.
func (v *View) ListStorage(user *wire.Identity, r *wire.ListStorageRequest) (reply wire.ListStorageReply, err error) {
	top, err := v.find(user, r.Path)
	if err != nil {
		return reply, err
	}
	size := 0
	for dir, rule := range v.StorageRules(r.After) {
		if !v.within(dir, top.target.id) {
			continue
		}
		if path, visible := v.ListablePath(user, dir); visible {
			reply.Rules = append(reply.Rules, wire.DirectoryRule{Dir: path, StorageRule: rule})
			if size += len(path); pageFull(len(reply.Rules), size) {
				reply.Next = dir
				break
			}
		}
	}
	return reply, nil
}
