// Package tally adds up work by its source in bounded memory, however many sources there are.
package tally

import (
	"math/rand/v2"

	"dfsctl/wire"
)

// Table is exact until it is full. From then on a new source is added to a light row, and takes over that
// row's name with a chance equal to its share of the row. So the total stays exact, heavy sources keep their
// rows, and the sum over any set of sources, such as a directory's files, is right on average.
type Table struct {
	most  int
	rows  []wire.Load
	index map[wire.Source]int
}

// New returns a table of at most so many rows.
func New(rows int) *Table { return &Table{most: rows, index: map[wire.Source]int{}} }

// Add allocates only while the table grows.
func (t *Table) Add(source wire.Source, work wire.Work) {
	if i, known := t.index[source]; known {
		t.rows[i].Add(work)
		return
	}
	if len(t.rows) < t.most {
		t.index[source] = len(t.rows)
		t.rows = append(t.rows, wire.Load{Source: source, Work: work})
		return
	}
	i, other := rand.N(t.most), rand.N(t.most)
	if t.rows[other].Weight() < t.rows[i].Weight() {
		i = other
	}
	row := &t.rows[i]
	if row.Add(work); rand.N(max(row.Weight(), 1)) < work.Weight() {
		delete(t.index, row.Source)
		row.Source, t.index[source] = source, i
	}
}

// Merge adds the rows of another table.
func (t *Table) Merge(rows []wire.Load) {
	for _, row := range rows {
		t.Add(row.Source, row.Work)
	}
}

// Rows returns the table's own rows, in no order.
func (t *Table) Rows() []wire.Load { return t.rows }
