package table

import "iter"

// Before yields the rows whose keys are before key, the last first. The table must not be written meanwhile.
func (t *Table) Before(key []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		if t.root != nil {
			t.root.descend(key, yield)
		}
	}
}

func (n *node) descend(before []byte, yield func(key, value []byte) bool) bool {
	if n.children == nil {
		for i, _ := n.search(before); i > 0; i-- {
			if !yield(n.row(i - 1)) {
				return false
			}
		}
		return true
	}
	for i := n.childFor(before); i >= 0; i-- {
		if !n.children[i].descend(before, yield) {
			return false
		}
	}
	return true
}
