package faults

import (
	"slices"
	"time"

	"dfsctl/test/cluster/memnet"
	"dfsctl/wire"
)

const anyone = memnet.Anyone

// spread gives a fault to the way from each of from to each of to.
func spread(like memnet.Fault, from, to []wire.NodeName) (faults []memnet.Fault) {
	for _, like.From = range from {
		for _, like.To = range to {
			faults = append(faults, like)
		}
	}
	return faults
}

func bothWays(like memnet.Fault, a, b []wire.NodeName) []memnet.Fault {
	return append(spread(like, a, b), spread(like, b, a)...)
}

func silence(a, b []wire.NodeName) []memnet.Fault { return bothWays(memnet.Fault{Hold: true}, a, b) }

func but(all []wire.NodeName, some ...wire.NodeName) []wire.NodeName {
	return slices.DeleteFunc(slices.Clone(all), func(name wire.NodeName) bool { return slices.Contains(some, name) })
}

// separate parts two groups, in one of the ways in which networks do.
func (f *fault) separate(a, b []wire.NodeName) {
	switch f.IntN(5) {
	case 0:
		defer f.network.Break(spread(memnet.Fault{Hold: true}, a, b)...)()
		f.endure("nothing gets from %v to %v", a, b)
	case 1:
		defer f.network.Break(spread(memnet.Fault{Hold: true}, b, a)...)()
		f.endure("nothing gets from %v to %v", b, a)
	case 2:
		defer f.network.Break(silence(a, b)...)()
		f.endure("there is silence between %v and %v", a, b)
	default:
		defer f.network.Break(bothWays(memnet.Fault{Refuse: true}, a, b)...)()
		f.endure("connections are refused between %v and %v", a, b)
	}
}

func (f *fault) isolate() {
	name := pick(f.dice, f.clients)
	if !f.oneIn(4) {
		h := f.victim()
		f.awaitBadMoment(h)
		name = h.Name
	}
	f.separate([]wire.NodeName{name}, but(f.parties(), name))
}

// splitMembers leaves clients and DataNodes in touch with both sides.
func (f *fault) splitMembers() {
	name := f.member().Name
	f.separate([]wire.NodeName{name}, but(names(f.members), name))
}

// partition parts any two groups. Those in neither reach both.
func (f *fault) partition() {
	var groups [3][]wire.NodeName
	for _, name := range f.parties() {
		i := f.IntN(len(groups))
		groups[i] = append(groups[i], name)
	}
	f.separate(groups[0], groups[1])
}

func (f *fault) delay() {
	name, by := []wire.NodeName{pick(f.dice, f.parties())}, f.between(10*time.Millisecond, time.Second)
	defer f.network.Break(bothWays(memnet.Fault{Delay: by}, name, f.parties())...)()
	f.endure("bytes from and to %v are up to %v late", name, by)
}

// cutConnections resets those to a node while it is storing something, so that the answers are lost.
func (f *fault) cutConnections() {
	h, from := f.victim(), f.clients
	if f.oneIn(3) {
		from = f.parties()
	}
	for range 1 + f.IntN(4) {
		f.awaitBadMoment(h)
		f.note("the connections from %v to %s are cut", from, h.Name)
		f.network.Break(spread(memnet.Fault{Refuse: true}, from, []wire.NodeName{h.Name})...)()
		time.Sleep(f.lasts / 4)
	}
}

func (f *fault) flipBitsInTransit() {
	from := pick(f.dice, slices.Concat(names(f.dataNodes), f.clients))
	defer f.network.Break(memnet.Fault{From: from, Flip: 0.5})()
	f.endure("bits flip in what %s sends", from)
}
