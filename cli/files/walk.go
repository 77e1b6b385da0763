package files

import (
	"iter"
	"math"

	"dfsctl/wire"
)

// listing is a directory whose first page has arrived.
type listing struct {
	entries iter.Seq2[wire.FileStatus, error]
	err     error
}

func (j *job) list(dir item) (l listing) {
	if dir.Children > 0 {
		_, l.entries, l.err = j.dfs.StatList(j.ctx, dir.path)
	}
	return l
}

// children yields the entries of dir, and reports a failure to get them.
func (j *job) children(dir item, l listing) iter.Seq[item] {
	return func(yield func(item) bool) {
		if !j.ok(dir.shown, l.err) || l.entries == nil {
			return
		}
		for status, err := range l.entries {
			if !j.ok(dir.shown, err) || j.stopped() || !yield(dir.child(status)) {
				return
			}
		}
	}
}

const anyDepth = math.MaxInt

// walker visits a tree depth first, and lists the directories that come next meanwhile.
type walker struct {
	*job
	maxDepth int
	// visit is called before a directory's entries and leave, if set, after them.
	visit, leave func(found item, depth int)
	// arrange, if set, orders the entries of each directory.
	arrange func(iter.Seq[item]) iter.Seq[item]
}

// walk visits top, at depth 0, and all below it.
func (w walker) walk(top item) {
	var q queue
	w.enqueue(&q, top, 0)
	q.wait()
}

func (w walker) enqueue(q *queue, found item, depth int) {
	if !found.Dir || depth >= w.maxDepth {
		q.after(func() { w.enter(found, listing{}, depth) })
		return
	}
	q.start(func() func() {
		l := w.list(found)
		return func() { w.enter(found, l, depth) }
	})
}

func (w walker) enter(found item, l listing, depth int) {
	if w.stopped() {
		return
	}
	w.visit(found, depth)
	if !found.Dir {
		return
	}
	w.descend(found, l, depth)
	if w.leave != nil && !w.stopped() {
		w.leave(found, depth)
	}
}

// descend visits what is below dir.
func (w walker) descend(dir item, l listing, depth int) {
	entries := w.children(dir, l)
	if w.arrange != nil {
		entries = w.arrange(entries)
	}
	var q queue
	for child := range entries {
		w.enqueue(&q, child, depth+1)
	}
	q.wait()
}

// changeAll sets the attributes that wanted gives, if any, on what args name, down to maxDepth.
func (j *job) changeAll(args []string, maxDepth int, wanted func(item) *wire.Attributes, changed func(item)) {
	var q queue
	w := walker{job: j, maxDepth: maxDepth, visit: func(found item, _ int) {
		attributes := wanted(found)
		if attributes == nil {
			return
		}
		q.start(func() func() {
			err := j.dfs.SetAttributes(j.ctx, found.path, *attributes)
			return func() {
				if j.ok(found.shown, err) && changed != nil {
					changed(found)
				}
			}
		})
	}}
	for top := range j.each(args) {
		w.walk(top)
	}
	q.wait()
}
