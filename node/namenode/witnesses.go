package namenode

import (
	"slices"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// witnesses are the DataNodes whose word confirms that the metadata is the newest. The holders of its copy
// hear of an edit first. But an old directory knows only the holders of its day, which may have been
// replaced because they were down. So the other DataNodes, whose heartbeats bring them marks, count too.
type witnesses struct {
	all, holders []wire.NodeName
	// living are all but those that were dead, which may outnumber them in a healthy cluster if nobody forgets them.
	living []wire.NodeName
}

// witnessesAmong leaves out the nodes that need not be running, unless that leaves none.
func witnessesAmong(nodes []namespace.NodeRecord, noted namespace.NoteHoldersRequest) (w witnesses) {
	for _, excused := range [][]wire.Service{{wire.Maintenance, wire.Decommissioned}, {wire.Decommissioned}} {
		for _, node := range nodes {
			if !slices.Contains(excused, node.Service) {
				w.all = append(w.all, node.Name)
			}
		}
		if len(w.all) > 0 {
			break
		}
	}
	slices.Sort(w.all)
	w.holders = slices.DeleteFunc(slices.Clone(noted.Holders), func(name wire.NodeName) bool { return !among(w.all, name) })
	w.living = slices.DeleteFunc(slices.Clone(w.all), func(name wire.NodeName) bool { return among(noted.Dead, name) })
	return w
}

func among(sorted []wire.NodeName, name wire.NodeName) bool {
	_, found := slices.BinarySearch(sorted, name)
	return found
}

func silentAmong(names []wire.NodeName, answered map[wire.NodeName]bool) []wire.NodeName {
	return slices.DeleteFunc(slices.Clone(names), func(name wire.NodeName) bool { return answered[name] })
}

// suffice reports whether enough have answered. The last few get one heartbeat. Exactly half is enough in
// the end, because an edit that most have seen is known to one of them. The dead are waited for only so long too.
func (w witnesses) suffice(answered map[wire.NodeName]bool, waited time.Duration, policy *wire.Policy) bool {
	enough := func(names []wire.NodeName) bool {
		switch silent := len(silentAmong(names, answered)); {
		case silent == 0:
			return true
		case 2*silent < len(names):
			return waited >= policy.Heartbeat
		default:
			return 2*silent == len(names) && waited >= policy.LateAfter
		}
	}
	return enough(w.holders) && (enough(w.all) || waited >= policy.LateAfter && len(w.living) > 0 && enough(w.living))
}
