package namenode

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"dfsctl/node/namespace"
	"dfsctl/node/placement"
	"dfsctl/node/replicas"
	"dfsctl/wire"
)

func size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

func lendsSpace(node wire.NodeStatus) bool {
	return node.State != wire.NodeDead && !node.Service.Retiring()
}

// shortOfSpace reports whether status may have to advise on freeing some.
func shortOfSpace(nodes iter.Seq[wire.NodeStatus]) bool {
	for node := range nodes {
		if node.Space.Capacity > 0 && !placement.HasRoom(node.Space.Available, wire.MinBlockSize) {
			return true
		}
	}
	return totalSpace(nodes).Full() >= wire.WarnFull
}

func totalSpace(nodes iter.Seq[wire.NodeStatus]) (total wire.Space) {
	for node := range nodes {
		if lendsSpace(node) {
			total = total.Plus(node.Space)
		}
	}
	return total
}

// setAsideBytes takes the lock for a page at a time: after a restore, most blocks may be set aside.
func setAsideBytes(manager *replicaManager) (total int64) {
	for after, more := wire.BlockID(0), true; more; {
		manager.read(func(_ *namespace.Namespace, blocks *replicas.Map) {
			page, stored := blocks.SetAside(after, locatePageBlocks)
			if more = len(page) > 0; more {
				total, after = total+stored, page[len(page)-1].Block.ID
			}
		})
	}
	return total
}

func spaceUse(manager *replicaManager, now time.Time) (use wire.SpaceUse) {
	setAside := setAsideBytes(manager)
	manager.read(func(ns *namespace.Namespace, blocks *replicas.Map) {
		use = divideSpace(ns, totalSpace(blocks.EachNode(now)), setAside)
	})
	return use
}

func divideSpace(ns *namespace.Namespace, space wire.Space, setAside int64) wire.SpaceUse {
	use := wire.SpaceUse{Space: space, SetAside: setAside}
	tree, trash := ns.Totals()
	// The namespace counts the replicas that there should be, which may be more than there are.
	rest := max(use.Used-use.SetAside, 0)
	use.Trash = min(trash, rest)
	use.Kept = min(tree.Kept, rest-use.Trash)
	use.Live = rest - use.Trash - use.Kept
	return use
}

// adviseOnSpace says how to free space, the step that frees most first. It names the snapshots given.
func adviseOnSpace(use wire.SpaceUse, snapshots []string) string {
	named := ""
	if len(snapshots) > 0 {
		named = ", most of it in " + strings.Join(snapshots, ", ")
	}
	type step struct {
		frees int64
		text  string
	}
	steps := []step{
		{use.Kept, "Snapshots hold %s" + strings.ReplaceAll(named, "%", "%%") + ": see `dfsctl snapshot ls /`, and run `dfsctl snapshot rm DIR NAME`."},
		{use.Trash, "The trash holds %s: run `dfsctl trash empty`."},
		{use.SetAside, "Set-aside blocks take %s: see `dfsctl fsck --set-aside list`."},
		{use.Live, "Live files take %s: `dfsctl du /` shows where."},
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(b.frees, a.frees) })
	var advice strings.Builder
	for _, s := range steps {
		if s.frees > use.Used/100 {
			fmt.Fprintf(&advice, s.text+" ", size(s.frees))
		}
	}
	if others := use.Capacity - use.Used - use.Available; others > use.Used {
		fmt.Fprintf(&advice, "Other files on the DataNodes' disks, and the reserve, take %s. ", size(others))
	}
	return advice.String() + "For more room, add a DataNode."
}

// visibleSnapshots describes those of the snapshots that still exist, and that the caller may know of.
func visibleSnapshots(ns *namespace.Namespace, caller *wire.Identity, snapshots []wire.Snapshot) (described []string) {
	if !wire.Users.Admits(*caller) {
		return nil
	}
	for _, s := range snapshots {
		if _, err := ns.Stat(caller, s.Path()); err != nil {
			continue
		}
		if s.Unique > 0 {
			described = append(described, fmt.Sprintf("%s (%s)", s.Path(), size(s.Unique)))
		} else {
			described = append(described, s.Path())
		}
	}
	return described
}
