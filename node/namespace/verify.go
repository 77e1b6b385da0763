package namespace

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"dfsctl/node/table"
	"dfsctl/wire"
	"dfsctl/wire/erasure"
)

// verify refuses a loaded image on which reads would crash or never end. Checksums catch a disk's
// damage; this catches what was wrong before they were made. It asks no more than that, because a
// namespace that is refused serves nobody.
func (ns *Namespace) verify() error {
	if len(ns.Settings.Keys) == 0 || len(ns.principals) == 0 {
		return errors.New("it has no token key, or no owners")
	}
	for _, row := range ns.entries.From(nil) {
		if id, open, err := ns.verifyOwners(row); err != nil {
			return err
		} else if open && ns.leases[id] == nil {
			return fmt.Errorf("the open file %d has no lease", id)
		}
	}
	for _, row := range ns.past.From(numberKey(rootID)) { // the departures come before
		if _, _, err := ns.verifyOwners(row); err != nil {
			return err
		}
	}
	known := func(r rights) bool { return int(max(r.owner, r.group)) < len(ns.principals) }
	for d := range ns.deletions(0) {
		if !strings.HasPrefix(d.path, "/") || slices.ContainsFunc(d.above, func(r rights) bool { return !known(r) }) {
			return fmt.Errorf("item %d of the trash has no path, or an unknown owner", d.id)
		}
	}
	for _, row := range ns.latest.From(nil) {
		if u := (wire.Unpacker{Rest: row}); u.Uint() == 0 || !known(decodeRights(&u)) {
			return errors.New("some latest rights have an unknown owner")
		}
	}
	return firstError(ns.verifyLineages(), ns.verifyTrashAccounts(), ns.verifyCodings())
}

// verifyCodings spares a cluster without coded blocks the look at every block.
func (ns *Namespace) verifyCodings() error {
	for _, t := range []*rangeTable{&ns.reserved, &ns.fragmentFates} {
		for key, row := range t.From(nil) {
			ids, value := decodeRange(key, row)
			if ids.Count < 1 || ids.Count > wire.MaxDataFragments+wire.MaxParityFragments || t == &ns.fragmentFates && value != uint64(Garbage) && value != uint64(Foreign) {
				return fmt.Errorf("the fragments from %v are malformed", ids.First)
			}
		}
	}
	if ns.CodedCount() == 0 {
		return nil
	}
	var coded int64
	for b := range ns.Blocks(0) {
		if b.Coded() {
			if c, _ := ns.Coding(b.ID); erasure.Check(c) != nil {
				return fmt.Errorf("the coding of %v is missing, or does not fit the block", b.ID)
			}
			coded++
		}
	}
	if coded != ns.CodedCount() {
		return errors.New("a coding has no coded block")
	}
	return nil
}

// verifyOwners decodes only the start of an inode, because it runs for every one.
func (ns *Namespace) verifyOwners(row []byte) (id wire.FileID, open bool, err error) {
	u := wire.Unpacker{Rest: row}
	open, id = u.Uint()&flagOpen != 0, wire.FileID(u.Uint())
	if max(u.Uint(), u.Uint()) >= uint64(len(ns.principals)) {
		err = fmt.Errorf("the owner or group of file %d is missing", id)
	}
	return id, open, err
}

func (ns *Namespace) verifyLineages() error {
	// reachedFrom has, for each directory that has been climbed through, where that climb began.
	reachedFrom := map[wire.FileID]wire.FileID{}
	for key, row := range ns.directories.From(nil) {
		start, _ := table.CutNumber[wire.FileID](key)
		// Every circle has a directory whose parent is no older than itself, and few others do.
		if parentOf(row) < start {
			continue
		}
		for dir := range ns.lineage(start) {
			if from, reached := reachedFrom[dir]; from == start {
				return fmt.Errorf("the directory %d is inside itself", dir)
			} else if reached {
				break
			}
			reachedFrom[dir] = start
		}
	}
	return nil
}

// sound reports whether a session's ranges can be indexed and asked about.
func (s *session) sound() bool {
	for _, r := range s.Ranges {
		if r == nil || r.Count < 0 || r.Count > 8*len(r.Used) {
			return false
		}
	}
	return true
}
