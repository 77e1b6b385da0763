package formats

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"dfsctl/node/blockstore"
	"dfsctl/node/checkpoint"
	"dfsctl/node/disk"
	"dfsctl/node/journal"
	"dfsctl/node/namespace"
	"dfsctl/wire"
)

const afterEdits = "# The namespace after the edits\n"

// lister writes one line for each fact.
type lister struct {
	t *testing.T
	strings.Builder
}

// list describes all that the directories hold. It changes them, as any start does.
func list(t *testing.T, dir string) string {
	l := &lister{t: t}
	store := openStore(t, dir)
	defer store.Close()
	l.WriteString("# The volume\n")
	l.line("seen", store.Seen())
	for _, replica := range store.List(0, wire.MaxPage) {
		checked, err := store.Verify(replica.Block, nil)
		must(t, err)
		l.line("replica", checked)
	}

	l.WriteString("# The newest image\n")
	var image metadata
	info, err := journal.ReadImage(disk.OS{}, filepath.Join(dir, nameNodeName), func(r io.Reader) error { return image.Restore(0, r) })
	must(t, err)
	l.namespace(image.ns, nil)

	l.WriteString("# The edits after it\n")
	must(t, checkpoint.ReadEdits(disk.OS{}, filepath.Join(dir, nameNodeName), func(edit checkpoint.Edit) error {
		if edit.TxID > info.TxID {
			fmt.Fprintf(l, "edit %s %d\n", edit.Name, edit.TxID)
		}
		return nil
	}))

	l.WriteString(afterEdits)
	m := openMetadata(t, dir)
	m.close()
	l.line("members", m.journal.Roster())
	l.namespace(m.ns, store)
	return l.String()
}

// line leaves out fields that are zero, so that a later version may add some.
func (l *lister) line(label string, value any) {
	encoded, err := wire.Marshal(map[string]any{"value": value})
	must(l.t, err)
	var plain map[string]any
	must(l.t, wire.UnmarshalStrict(encoded, &plain))
	isZero(plain)
	text, err := json.Marshal(plain["value"])
	must(l.t, err)
	fmt.Fprintf(l, "%s %s\n", label, text)
}

// isZero also removes the zero fields within value.
func isZero(value any) bool {
	switch value := value.(type) {
	case nil:
		return true
	case map[string]any:
		maps.DeleteFunc(value, func(_ string, field any) bool { return isZero(field) })
		return len(value) == 0
	case []any:
		for _, element := range value {
			isZero(element)
		}
		return len(value) == 0
	}
	return reflect.ValueOf(value).IsZero()
}

func each[T any](l *lister, label string, values []T) {
	for _, value := range values {
		l.line(label, value)
	}
}

// namespace lists the files' content too if there is a store.
func (l *lister) namespace(ns *namespace.Namespace, store *blockstore.Store) {
	l.line("settings", ns.Settings)
	l.line("history", []any{ns.Mark(), ns.Epoch, ns.Forgiven, ns.NextFile, ns.NextTrash, ns.NextStamp})
	l.line("safe mode", ns.SafeMode)
	l.line("balancer", ns.Balancer)
	l.line("sessions", slices.Sorted(ns.Sessions()))
	each(l, "node", slices.SortedFunc(ns.Nodes(), func(a, b namespace.NodeRecord) int { return strings.Compare(string(a.Name), string(b.Name)) }))
	each(l, "token", ns.ListTokens(&admin, "", began).Tokens)
	each(l, "membership", *ns.Memberships())
	each(l, "rule", ns.Rules())
	each(l, "guard", ns.Guards(&admin, 0).Guards)
	schedules, err := ns.ListSchedules(&admin, &wire.ListSchedulesRequest{Path: "/"}, func(namespace.Schedule, *wire.Schedule) {})
	must(l.t, err)
	each(l, "schedule", schedules.Schedules)
	each(l, "lease", ns.Leases(&admin, 0).Leases)
	trash, err := ns.ListTrash(&admin, &wire.ListTrashRequest{}, ns.Policy().TrashPeriod)
	must(l.t, err)
	each(l, "trash", trash.Items)
	each(l, "block", slices.Collect(ns.Blocks(0)))
	for b := range ns.Blocks(0) {
		if coding, coded := ns.Coding(b.ID); coded {
			l.line("coding", coding)
		}
	}
	for ids, block := range ns.Reservations() {
		l.line("reserved", []any{ids, block})
	}
	l.tree(ns, store, "/")
	snapshots, err := ns.Snapshots(&admin, &wire.ListSnapshotsRequest{Path: "/"})
	must(l.t, err)
	for _, snapshot := range snapshots.Snapshots {
		l.line("snapshot", snapshot)
		l.tree(ns, store, snapshot.Path())
	}
}

func (l *lister) tree(ns *namespace.Namespace, store *blockstore.Store, path string) {
	var page wire.Listing
	reply, err := ns.List(&admin, &wire.ListRequest{Path: path, NoFollow: true}, &page)
	must(l.t, err)
	l.line(fmt.Sprintf("entry %q", path), reply.Status)
	if reply.Status.HasACL {
		whole, err := ns.ACL(&admin, &wire.InspectRequest{Path: path})
		must(l.t, err)
		l.line("acl", whole.ACL.String())
	}
	if reply.Status.HasXattrs {
		attributes, err := ns.Xattrs(&admin, &wire.InspectRequest{Path: path})
		must(l.t, err)
		each(l, "xattr", attributes.Xattrs)
	}
	if reply.Status.Dir {
		must(l.t, wire.ParseListing(page.Payload, func(entry *wire.FileStatus) bool {
			l.tree(ns, store, wire.JoinPath(path, entry.Name))
			return true
		}))
	} else if store != nil && !reply.Status.IsLink() {
		located, err := ns.Locate(&admin, &wire.LocateRequest{Path: path}, wire.MaxPage)
		must(l.t, err)
		var content []byte
		for _, b := range located.Blocks {
			content = append(content, readBlock(l.t, ns, store, b.Block)...)
		}
		fmt.Fprintf(l, "content %q %s\n", path, digest(content))
	}
}
