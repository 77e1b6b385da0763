package namespace

import (
	"fmt"
	"maps"

	"dfsctl/node/table"
	"dfsctl/wire"
)

// InternedValues counts the ACLs and sets of attributes that are stored.
func (ns *Namespace) InternedValues() int { return ns.values.Len() }

// recountValues counts afresh the references to each interned value, and the bytes of attributes in each tree.
func (ns *Namespace) recountValues() error {
	counted, sizes := empty(), map[wire.FileID]int64{}
	counted.LastValue = ns.LastValue
	for key, row := range ns.entries.From(nil) {
		var n inode
		n.decode(row)
		counted.referFrom(&n, +1)
		dir, _ := table.CutNumber[wire.FileID](key)
		if n.isDir() {
			dir = n.id
		}
		for above := range ns.lineage(dir) {
			sizes[above] += ns.xattrsOf(&n).Bytes() + int64(len(n.tail.get(tagTarget)))
		}
	}
	for key, row := range ns.past.From(nil) {
		counted.referFromPast(key, row, +1)
	}
	for _, row := range ns.latest.From(nil) {
		_, r := decodeLatest(row)
		counted.refer(r.acl, +1)
	}
	for d := range ns.deletions(0) {
		counted.referFromRights(d.above, +1)
	}
	stored := map[valueID]int64{}
	for key := range ns.values.From(nil) {
		id, _ := table.CutNumber[valueID](key)
		stored[id] = ns.references(id)
	}
	if !maps.Equal(stored, counted.referred) || ns.valueUses.Len() != len(stored) || ns.valueIDs.Len() != len(stored) {
		return fmt.Errorf("the values have the references %v, want %v; or their index is wrong", stored, counted.referred)
	}
	for id, size := range sizes {
		if d, found := ns.directory(id); found && d.xattrs != size {
			return fmt.Errorf("the directory %d has %d bytes of attributes, want %d", id, d.xattrs, size)
		}
	}
	return nil
}
