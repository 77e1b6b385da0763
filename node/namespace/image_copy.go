package namespace

import (
	"cmp"
	"maps"
	"slices"
)

// These copy the state that is not in tables, for an image. Every caller waits meanwhile, so each
// returns a function that does the rest later.

func copied[T any](records ...T) func() []T {
	records = slices.Clone(records)
	return func() []T { return records }
}

func copiedValues[K cmp.Ordered, V any](m map[K]V) func() []V {
	m = maps.Clone(m)
	return func() []V { return sortedValues(m) }
}

func sortedLater[T any](records []T, compare func(a, b T) int) func() []T {
	return func() []T { return slices.SortedFunc(slices.Values(records), compare) }
}

func copyScalars(ns *Namespace, _ *View) func() []scalars {
	s := ns.scalars
	s.Tokens, s.Settings.Revoked, s.Settings.Keys = slices.Clone(s.Tokens), slices.Clone(s.Settings.Revoked), slices.Clone(s.Settings.Keys)
	return copied(s)
}

func copySessions(ns *Namespace, _ *View) func() []session {
	sessions := make([]session, 0, len(ns.sessions))
	for _, live := range ns.sessions {
		s := *live
		s.Ranges, s.Stages, s.Processes = slices.Clone(s.Ranges), slices.Clone(s.Stages), slices.Clone(s.Processes)
		for i, r := range s.Ranges {
			s.Ranges[i] = &openRange{r.BlockRange, slices.Clone(r.Used), r.Unused}
		}
		sessions = append(sessions, s)
	}
	return sortedLater(sessions, func(a, b session) int { return cmp.Compare(a.ID, b.ID) })
}

func copyAnswers(ns *Namespace, _ *View) func() []storedAnswer {
	count := 0
	for _, s := range ns.sessions {
		count += len(s.answers)
	}
	answers := make([]storedAnswer, 0, count)
	for id, s := range ns.sessions {
		for seq, outcome := range s.answers {
			answers = append(answers, storedAnswer{id, seq, outcome})
		}
	}
	return sortedLater(answers, func(a, b storedAnswer) int {
		return cmp.Or(cmp.Compare(a.Session, b.Session), cmp.Compare(a.Seq, b.Seq))
	})
}

func copyLeases(ns *Namespace, _ *View) func() []Lease {
	leases := make([]Lease, 0, len(ns.leases))
	for _, live := range ns.leases {
		lease := *live
		lease.Stamps = slices.Clone(lease.Stamps)
		leases = append(leases, lease)
	}
	return sortedLater(leases, func(a, b Lease) int { return cmp.Compare(a.File, b.File) })
}

func (v *View) sortedSnapshots() (all []snapshot) {
	for id, root := range v.snapshots.after(0) {
		all = append(all, v.snapshots.latest(root, id))
	}
	slices.SortStableFunc(all, func(a, b snapshot) int { return cmp.Compare(a.Root, b.Root) })
	return all
}
