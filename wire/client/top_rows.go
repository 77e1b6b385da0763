package client

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"dfsctl/wire"
)

// LoadGrouping says what the rows of a sample stand for.
type LoadGrouping string

// The groupings.
const (
	ByUser LoadGrouping = "user"
	ByHost LoadGrouping = "host"
	ByPath LoadGrouping = "path"
	ByNode LoadGrouping = "node"
)

// LoadGroupings lists them all.
func LoadGroupings() []LoadGrouping { return []LoadGrouping{ByUser, ByHost, ByPath, ByNode} }

// NoPath names the row of the calls that have no path, and of the blocks whose path is unknown or hidden.
const NoPath = "(no path)"

// LoadRow is the work of one user, host, path or node. Its rates are for one second.
type LoadRow struct {
	Name string
	// Calls are those to the NameNode, and Transfers the reads and writes that DataNodes served. A DataNode's own calls are its transfers.
	Calls, Transfers float64
	// Read and Written are bytes. Written counts each byte once, but for a node all that it stored.
	Read, Written float64
	// Latency and TransferLatency are the mean times that the nodes took, without the wait for a cap.
	Latency, TransferLatency time.Duration
	// User and Path are the busiest of the row, where it has any. A node has no Path.
	User, Path string
}

// Rows returns the sample's work in rows, the busiest first. Every node that answered has a row, but no idle user, host or path.
func (s *LoadSample) Rows(by LoadGrouping) []LoadRow {
	groups := loadGroups{}
	switch by {
	case ByNode:
		for _, node := range s.nodes {
			g := groups.of(string(node.Name))
			g.work = node.Work
			g.users.add(node.busiest, 1)
			if node.Role == wire.RoleDataNode {
				g.work.Calls, g.work.CallTime, g.work.Written = node.Transfers, node.TransferTime, node.Stored
			}
		}
	case ByPath:
		for _, row := range s.paths {
			g := groups.of(cmp.Or(row.Path, NoPath))
			g.add(row)
			g.paths.add(row.Path, 1)
		}
	default:
		name := func(row wire.Load) string {
			if by == ByHost {
				return row.Host
			}
			return row.User
		}
		for _, row := range s.callers.Rows() {
			if row.Weight() > 0 { // and not only replicas that were passed on
				groups.of(name(row)).add(row)
			}
		}
		for _, row := range s.paths {
			if g := groups[name(row)]; g != nil {
				g.paths.add(row.Path, row.Weight())
			}
		}
	}
	return groups.rows(s.Window)
}

type loadGroups map[string]*loadGroup

type loadGroup struct {
	work         wire.Work
	users, paths leader
}

func (groups loadGroups) of(name string) *loadGroup {
	if groups[name] == nil {
		groups[name] = &loadGroup{users: leader{}, paths: leader{}}
	}
	return groups[name]
}

func (g *loadGroup) add(row wire.Load) {
	g.work.Add(row.Work)
	g.users.add(row.User, row.Weight())
}

func (groups loadGroups) rows(window time.Duration) []LoadRow {
	rate := func(n int64) float64 { return float64(n) / window.Seconds() }
	rows := make([]LoadRow, 0, len(groups))
	for name, g := range groups {
		w := g.work
		rows = append(rows, LoadRow{
			Name: name, Calls: rate(w.Calls), Transfers: rate(w.Transfers), Read: rate(w.Read), Written: rate(w.Written),
			Latency: w.CallTime / time.Duration(max(w.Calls, 1)), TransferLatency: w.TransferTime / time.Duration(max(w.Transfers, 1)),
			User: g.users.name(), Path: g.paths.name(),
		})
	}
	slices.SortFunc(rows, func(a, b LoadRow) int {
		return cmp.Or(cmp.Compare(groups[b.Name].work.Weight(), groups[a.Name].work.Weight()), cmp.Compare(a.Name, b.Name))
	})
	return rows
}

// leader finds the heaviest of some names.
type leader map[string]int64

func (l leader) add(name string, weight int64) {
	if name != "" {
		l[name] += weight
	}
}

func (l leader) name() (best string) {
	for name, weight := range l {
		if best == "" || weight > l[best] || weight == l[best] && name < best {
			best = name
		}
	}
	return best
}

// foldShare is the part of a caller's calls, reads or writes, as 1 in so many, that earns a path its own row.
const foldShare = 20

// foldPaths adds each light path to its directory, and that to its own while it is still light. So a walk
// of a million files is one row, and a quiet user's file is not lost beside a busy user's.
func foldPaths(details []wire.Load) (folded []wire.Load) {
	totals := map[wire.Source]wire.Work{}
	var byDepth []map[wire.Source]wire.Work
	add := func(to map[wire.Source]wire.Work, source wire.Source, work wire.Work) {
		work.Add(to[source])
		to[source] = work
	}
	for _, row := range details {
		source, depth := wire.Source{User: row.User, Host: row.Host}, 0
		add(totals, source, row.Work)
		if strings.HasPrefix(row.Path, "/") {
			source.Path = path.Clean(row.Path)
			depth = strings.Count(strings.TrimSuffix(source.Path, "/"), "/")
		}
		for len(byDepth) <= depth {
			byDepth = append(byDepth, map[wire.Source]wire.Work{})
		}
		add(byDepth[depth], source, row.Work)
	}
	heavy := func(part, whole int64) bool { return part > 0 && part*foldShare >= whole }
	for depth, level := range slices.Backward(byDepth) {
		for source, work := range level {
			total := totals[wire.Source{User: source.User, Host: source.Host}]
			if depth == 0 || heavy(work.Calls, total.Calls) || heavy(work.Read, total.Read) || heavy(work.Written, total.Written) {
				folded = append(folded, wire.Load{Source: source, Work: work})
				continue
			}
			source.Path = path.Dir(source.Path)
			add(byDepth[depth-1], source, work)
		}
	}
	return folded
}
