// Package columns lays out the file commands' results as HDFS does: in columns that grow to fit, with its sizes.
package columns

import (
	"strings"
	"unicode/utf8"

	"dfsctl/cli/shell"
)

// Table prints rows in columns that grow to fit. It holds back a bounded number of rows.
type Table struct {
	env    *shell.Env
	gap    string
	widths []int
	rows   [][]string
}

// NewTable returns a table that puts gap between its columns. widths has the least width of each
// column but the last, which is not padded. As in printf, a negative one aligns to the left.
func NewTable(env *shell.Env, gap string, widths ...int) *Table {
	return &Table{env: env, gap: gap, widths: widths}
}

// Add adds a row.
func (t *Table) Add(cells ...string) {
	const heldBack = 1024
	for i := range cells {
		cells[i] = t.env.Text(cells[i])
	}
	for i, width := range t.widths {
		if length := utf8.RuneCountInString(cells[i]); width < 0 {
			t.widths[i] = min(width, -length)
		} else {
			t.widths[i] = max(width, length)
		}
	}
	if t.rows = append(t.rows, cells); len(t.rows) == heldBack {
		t.Flush()
	}
}

// Flush prints the rows that are held back.
func (t *Table) Flush() {
	var text strings.Builder
	for _, row := range t.rows {
		for i, cell := range row {
			if i > 0 {
				text.WriteString(t.gap)
			}
			if i < len(t.widths) {
				cell = pad(cell, t.widths[i])
			}
			text.WriteString(cell)
		}
		text.WriteByte('\n')
	}
	t.env.Printf("%s", text.String())
	t.rows = t.rows[:0]
}

func pad(cell string, width int) string {
	spaces := strings.Repeat(" ", max(width, -width)-utf8.RuneCountInString(cell))
	if width < 0 {
		return cell + spaces
	}
	return spaces + cell
}
