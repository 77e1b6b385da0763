package batch

import (
	"iter"
	"math"

	"dfsctl/wire"
)

// Listing is a directory whose first page has arrived.
type Listing struct {
	Entries iter.Seq2[wire.FileStatus, error]
	err     error
}

// List asks for the first page of dir, unless it is empty.
func (j *Job) List(dir Item) (l Listing) {
	if dir.Children > 0 {
		_, l.Entries, l.err = j.DFS.StatList(j.At(dir))
	}
	return l
}

// Children yields the entries of dir, and reports a failure to get them.
func (j *Job) Children(dir Item, l Listing) iter.Seq[Item] {
	return func(yield func(Item) bool) {
		if !j.OK(dir.Shown, l.err) || l.Entries == nil {
			return
		}
		for status, err := range l.Entries {
			if !j.OK(dir.Shown, err) || j.Stopped() || !yield(dir.Child(status)) {
				return
			}
		}
	}
}

// AnyDepth is a MaxDepth without a limit.
const AnyDepth = math.MaxInt

// Walker visits a tree depth first, and lists the directories that come next meanwhile. It follows no link below the top.
type Walker struct {
	*Job
	MaxDepth int
	// Visit is called before a directory's entries and Leave, if set, after them.
	Visit, Leave func(found Item, depth int)
	// Skip, if set, says whether to stay out of the directory that was just visited.
	Skip func() bool
	// Arrange, if set, orders the entries of each directory.
	Arrange func(iter.Seq[Item]) iter.Seq[Item]
}

// Walk visits top, at depth 0, and all below it.
func (w Walker) Walk(top Item) {
	if top.Dir && w.MaxDepth > 0 {
		var err error
		if top, err = w.Anchor(top); !w.OK(top.Shown, err) {
			return
		}
	}
	var q Queue
	w.enqueue(&q, top, 0)
	q.Wait()
}

func (w Walker) enqueue(q *Queue, found Item, depth int) {
	if !found.Dir || depth >= w.MaxDepth {
		q.After(func() { w.enter(found, Listing{}, depth) })
		return
	}
	q.Start(func() func() {
		l := w.List(found)
		return func() { w.enter(found, l, depth) }
	})
}

func (w Walker) enter(found Item, l Listing, depth int) {
	if w.Stopped() {
		return
	}
	w.Visit(found, depth)
	if !found.Dir || w.Skip != nil && w.Skip() {
		return
	}
	w.Descend(found, l, depth)
	if w.Leave != nil && !w.Stopped() {
		w.Leave(found, depth)
	}
}

// Descend visits what is below dir.
func (w Walker) Descend(dir Item, l Listing, depth int) {
	entries := w.Children(dir, l)
	if w.Arrange != nil {
		entries = w.Arrange(entries)
	}
	var q Queue
	for child := range entries {
		w.enqueue(&q, child, depth+1)
	}
	q.Wait()
}
