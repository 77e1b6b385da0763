// Package table is an ordered map of byte strings that costs little more than its content.
//
// It is a B+ tree whose leaves hold rows back to back in pointer-free memory sized to fit, so a
// half-empty leaf wastes nothing and the garbage collector has little to scan. Nodes are copied
// on write, which makes a frozen view free.
package table

import (
	"iter"
	"slices"
)

// Table maps keys to values. The zero value is empty. Reads may run together, but not beside a
// write. Slices that a table returns are valid until its next write.
type Table struct {
	root *node
	rows int
	// generation marks the nodes that no frozen view shares, which may be changed in place.
	generation uint64
	// recent is the leaf and row of the last Put, while it is known to be in the tree. Block reports and
	// new files come in runs of neighbouring keys, which then need no descent.
	recent    *node
	recentRow int
}

const (
	leafBytes   = 4096
	maxChildren = 64
	// rowSlack covers the length in front of a key.
	rowSlack = 4
)

// node is a leaf if it has no children.
type node struct {
	generation uint64
	leaf
	// Child i holds the keys from separators[i-1] up to, but without, separators[i].
	separators []string
	children   []*node
}

// Len returns the number of rows.
func (t *Table) Len() int { return t.rows }

// Freeze returns a view that later writes to t do not change. It counts as a write to t.
// The view may be read from any goroutine, and must not be written.
func (t *Table) Freeze() Table {
	view := *t
	t.generation++
	return view
}

// Get returns the value of key.
func (t *Table) Get(key []byte) (value []byte, found bool) {
	n := t.root
	if n == nil {
		return nil, false
	}
	i, found, near := t.nearRecent(key)
	if near {
		n = t.recent
	} else {
		for n.children != nil {
			n = n.children[n.childFor(key)]
		}
		i, found = n.search(key)
	}
	if found {
		_, value = n.row(i)
	}
	return value, found
}

// From yields the rows whose keys are at or after key, in order. The table must not be written meanwhile.
func (t *Table) From(key []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		if t.root != nil {
			t.root.ascend(key, yield)
		}
	}
}

func (n *node) ascend(from []byte, yield func(key, value []byte) bool) bool {
	if n.children == nil {
		for i, _ := n.search(from); i < len(n.ends); i++ {
			if !yield(n.row(i)) {
				return false
			}
		}
		return true
	}
	for _, child := range n.children[n.childFor(from):] {
		if !child.ascend(from, yield) {
			return false
		}
		from = nil
	}
	return true
}

// nearRecent searches for a key that is at the last Put or after it in the same leaf.
func (t *Table) nearRecent(key []byte) (i int, found, near bool) {
	n := t.recent
	if n == nil || t.recentRow >= len(n.ends) { // a split may have moved the row
		return 0, false, false
	}
	last := len(n.ends) - 1
	for i := t.recentRow; i <= min(t.recentRow+1, last); i++ {
		if order := n.compare(i, key); order >= 0 {
			return i, order == 0, order == 0 || i > t.recentRow
		}
	}
	if n.compare(last, key) < 0 {
		return 0, false, false
	}
	i, found = n.search(key)
	return i, found, true
}

func (n *node) childFor(key []byte) int {
	low, high := 0, len(n.separators)
	for low < high {
		if middle := (low + high) / 2; n.separators[middle] <= string(key) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// own returns n, or a copy of it if a frozen view may hold it.
func (t *Table) own(n *node) *node {
	if n.generation == t.generation {
		return n
	}
	return &node{
		generation: t.generation, leaf: n.slice(0, len(n.ends)),
		separators: slices.Clone(n.separators), children: slices.Clone(n.children),
	}
}

// Put sets the value of key. It copies both, which must not be slices from this table.
func (t *Table) Put(key, value []byte) {
	if n := t.recent; n != nil && n.generation == t.generation && len(n.data)+len(key)+len(value) < leafBytes-rowSlack {
		if i, found, near := t.nearRecent(key); near {
			t.set(n, i, found, key, value)
			return
		}
	}
	if t.root == nil {
		t.root = &node{generation: t.generation}
	}
	t.root = t.own(t.root)
	t.put(t.root, key, value)
	if t.root.overfull() {
		t.root = &node{generation: t.generation, children: []*node{t.root}}
		t.root.splitChild(0)
	}
}

func (t *Table) put(n *node, key, value []byte) {
	if n.children == nil {
		i, found := n.search(key)
		t.set(n, i, found, key, value)
		return
	}
	i := n.childFor(key)
	n.children[i] = t.own(n.children[i])
	t.put(n.children[i], key, value)
	if n.children[i].overfull() {
		n.splitChild(i)
	}
}

func (t *Table) set(n *node, i int, found bool, key, value []byte) {
	if !found {
		n.insert(i)
		t.rows++
	}
	n.write(i, key, value)
	t.recent, t.recentRow = n, i
}

func (n *node) overfull() bool {
	return len(n.children) > maxChildren || len(n.data) > leafBytes && len(n.ends) > 1
}

func (n *node) splitChild(i int) {
	left, right := n.children[i], &node{generation: n.generation}
	var separator string
	if left.children == nil {
		half := len(left.ends) / 2
		left.leaf, right.leaf = left.slice(0, half), left.slice(half, len(left.ends))
		separator = right.firstKey()
	} else {
		half := len(left.children) / 2
		separator = left.separators[half-1]
		right.separators, right.children = slices.Clone(left.separators[half:]), slices.Clone(left.children[half:])
		left.separators, left.children = slices.Clone(left.separators[:half-1]), slices.Clone(left.children[:half])
	}
	n.separators = slices.Insert(n.separators, i, separator)
	n.children = slices.Insert(n.children, i+1, right)
}

// Delete removes key, if it is there.
func (t *Table) Delete(key []byte) {
	if t.root == nil {
		return
	}
	t.root, t.recent = t.own(t.root), nil
	t.delete(t.root, key)
	for len(t.root.children) == 1 {
		t.root = t.root.children[0]
	}
}

func (t *Table) delete(n *node, key []byte) {
	if n.children == nil {
		if n.remove(key) {
			t.rows--
		}
		return
	}
	i := n.childFor(key)
	child := t.own(n.children[i])
	n.children[i] = child
	t.delete(child, key)
	if len(n.children) > 1 && len(child.data) < leafBytes/4 && len(child.children) < maxChildren/4 {
		t.mergeChildren(n, min(i, len(n.children)-2))
	}
}

// mergeChildren joins child i and the next, and splits them evenly again if that is too much.
func (t *Table) mergeChildren(n *node, i int) {
	left, right := t.own(n.children[i]), n.children[i+1]
	if left.children == nil {
		for j := range right.ends {
			left.push(right.row(j))
		}
	} else {
		left.separators = append(append(left.separators, n.separators[i]), right.separators...)
		left.children = append(left.children, right.children...)
	}
	n.children[i] = left
	n.separators, n.children = slices.Delete(n.separators, i, i+1), slices.Delete(n.children, i+1, i+2)
	if left.overfull() {
		n.splitChild(i)
	}
}
