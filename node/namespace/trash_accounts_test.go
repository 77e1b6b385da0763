package namespace

import (
	"errors"
	"fmt"
	"maps"

	"dfsctl/node/table"
	"dfsctl/wire"
)

// recountTrash adds up the trash's accounts afresh, and returns the first difference.
func (ns *Namespace) recountTrash() error {
	if err := ns.verifyTrashAccounts(); err != nil {
		return err
	}
	if ns.rules().trashInQuotas && ns.trashVersions.Len() != ns.trash.Len() {
		return errors.New("the index of versions is wrong")
	}
	want := map[wire.FileID]trashUse{}
	for d := range ns.deletions(0) {
		top := ns.deleted(&d)
		use := trashUse{items: 1, stored: ns.weight(&top.inode).inTrash()}
		if ns.liesBetweenVersions(&d) {
			use.spare = use.stored
		}
		for dir := d.parent; dir != 0; dir = ns.trashAccount(dir).parent {
			want[dir] = want[dir].plus(+1, use)
		}
	}
	for name, blocks := range ns.children(replacedID, "") {
		for _, dir := splitReplacedName(name); dir != 0; dir = ns.trashAccount(dir).parent {
			want[dir] = want[dir].plus(+1, ns.replacedUse(blocks))
		}
	}
	for key := range ns.trashAccounts.From(nil) {
		dir, _ := table.CutNumber[wire.FileID](key)
		a := ns.trashAccount(dir)
		if d, _ := ns.directory(dir); a.trashUse != want[dir] || ns.within(dir, rootID) && a.parent != d.parent {
			return fmt.Errorf("directory %d is in %d and has the account %+v, want %+v", dir, d.parent, a, want[dir])
		}
	}
	derived := &Namespace{View: *ns.Freeze(), trashVersions: ns.trashVersions.Freeze()}
	if derived.deriveSpares(); len(want) != ns.trashAccounts.Len() || !maps.Equal(rowsOf(&ns.spares), rowsOf(&derived.spares)) {
		return errors.New("an account of the trash is missing, or the index of spare items is wrong")
	}
	return nil
}
