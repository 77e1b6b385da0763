package namespace

import (
	"strings"

	"dfsctl/wire"
)

// Hadoop's programs delete by moving to /user/NAME/.Trash/Current, and leave the rest to the NameNode. As in HDFS,
// Current is renamed after a while, so that nothing more arrives in it. After another while it goes to the cluster's
// trash, and so does anything else in .Trash. A wrong date therefore destroys nothing.

// SweepHomeTrash does that for a batch of the entries in the .Trash of the user in whose name it is logged.
var SweepHomeTrash = define("sweep_home_trash", (*txn).sweepHomeTrash).since(wire.Level2)

// SweepHomeTrashRequest spares what has come since Before.
type SweepHomeTrashRequest struct {
	Before wire.Time `msgpack:"before"`
}

const currentTrash = "Current"

func homeTrashOf(user string) string { return "/" + homes + "/" + user + "/" + wire.HomeTrash }

// InHomeTrash reports whether path is a home's .Trash, or lies in one.
func InHomeTrash(path string) bool {
	below, inHomes := strings.CutPrefix(path, "/"+homes+"/")
	_, below, _ = strings.Cut(below, "/")
	name, _, _ := strings.Cut(below, "/")
	return inHomes && name == wire.HomeTrash
}

// dueInHomeTrash returns the first few names that a sweep would act on. It follows no link.
func (v *View) dueInHomeTrash(user string, before wire.Time) (due []string) {
	const most, mostLookedAt = 64, 1024
	dir := v.root()
	for _, name := range []string{homes, user, wire.HomeTrash} {
		var found bool
		if dir, found = v.child(dir.id, name); !found || !dir.isDir() {
			return nil
		}
	}
	lookedAt := 0
	for name, n := range v.children(dir.id, "") {
		arrived, below := n.ctime, v.weight(n)
		if string(name) == currentTrash {
			arrived = min(arrived, n.atime) // which is when it was made, while each arrival changes the other
		}
		if arrived <= before && below.protected == 0 && below.snapshots == 0 {
			due = append(due, string(name))
		}
		if lookedAt++; len(due) == most || lookedAt == mostLookedAt {
			break
		}
	}
	return due
}

// HomeTrashDue looks at a page of the homes after one, and returns the users with something to sweep. next is empty at the end.
func (v *View) HomeTrashDue(after string, before wire.Time) (users []string, next string) {
	const page = 128
	all, found := v.child(rootID, homes)
	if !found || !all.isDir() {
		return nil, ""
	}
	seen := 0
	for name := range v.children(all.id, after) {
		if len(v.dueInHomeTrash(string(name), before)) > 0 {
			users = append(users, string(name))
		}
		if seen++; seen == page {
			return users, string(name)
		}
	}
	return users, ""
}

func (t *txn) sweepHomeTrash(r *SweepHomeTrashRequest) error {
	if !t.keepsTrash(false) {
		return nil
	}
	dir := homeTrashOf(t.user.Name)
	for _, name := range t.dueInHomeTrash(t.user.Name, r.Before) {
		// A refusal changes nothing, and the next sweep tries again.
		if path := wire.JoinPath(dir, name); name == currentTrash {
			_ = t.rename(&wire.RenameRequest{From: path, To: wire.JoinPath(dir, t.now.Std().UTC().Format("060102150405"))})
		} else {
			_ = t.delete(&wire.DeleteRequest{Path: path, Recursive: true})
		}
	}
	return nil
}
