package tui

import (
	"slices"
	"strings"

	"dfsctl/tui/draw"
	"dfsctl/tui/text"
	"dfsctl/tui/tone"
)

// cursor is what the keys can do with any list.
type cursor interface {
	move(rows int)
	pageRows() int
	// rest puts a cursor that was never moved on the first row.
	rest()
	empty() bool
	filterText() string
	filterBy(text string)
	sortable() bool
	sortByNext()
	// selection is the ID under the cursor, and vanished the one that was until it left the list.
	selection() string
	goneNotice() string
}

type order[T any] struct {
	name    string
	compare func(a, b T) int
}

// list is rows that can be sorted and filtered. Its selection is an ID, which never passes to another row unasked.
type list[T any] struct {
	id func(T) string
	// words is what a filter searches.
	words  func(T) string
	orders []order[T]

	all, rows []T
	order     int
	filter    string
	selected  string
	// at is the selected row or, if that is gone, where it was.
	at          int
	gone, moved bool
	top, height int
}

func (l *list[T]) set(items []T) {
	l.all = slices.Clone(items)
	l.sort()
}

func (l *list[T]) sort() {
	if len(l.orders) > 0 {
		compare := l.orders[l.order].compare
		slices.SortFunc(l.all, func(a, b T) int {
			if by := compare(a, b); by != 0 {
				return by
			}
			return compareNames(l.id(a), l.id(b))
		})
	}
	l.applyFilter()
}

// applyFilter keeps the rows that have every word of the filter, and finds the selection among them.
func (l *list[T]) applyFilter() {
	l.rows = l.all
	if wanted := strings.Fields(strings.ToLower(l.filter)); len(wanted) > 0 {
		l.rows = slices.DeleteFunc(slices.Clone(l.all), func(item T) bool {
			has := strings.ToLower(l.words(item))
			return slices.ContainsFunc(wanted, func(word string) bool { return !strings.Contains(has, word) })
		})
	}
	i := slices.IndexFunc(l.rows, func(item T) bool { return l.id(item) == l.selected })
	switch l.gone = i < 0; {
	case l.selected == "":
		l.choose(0)
	case !l.gone:
		l.at = i
	}
}

func (l *list[T]) choose(row int) {
	l.at, l.selected, l.gone = max(min(row, len(l.rows)-1), 0), "", false
	if len(l.rows) > 0 {
		l.selected = l.id(l.rows[l.at])
	}
}

// reset empties the list, which will select id when that arrives.
func (l *list[T]) reset(id string) {
	*l = list[T]{id: l.id, words: l.words, orders: l.orders, order: l.order, selected: id, moved: id != ""}
}

func (l *list[T]) current() (item T, ok bool) {
	if l.gone || len(l.rows) == 0 {
		return item, false
	}
	return l.rows[l.at], true
}

func (l *list[T]) move(rows int) {
	if l.gone && rows == 1 {
		rows = 0
	}
	l.moved = true
	l.choose(l.at + rows)
}

func (l *list[T]) rest() {
	if !l.moved {
		l.choose(0)
	}
}

func (l *list[T]) pageRows() int      { return max(l.height-1, 1) }
func (l *list[T]) empty() bool        { return len(l.all) == 0 }
func (l *list[T]) filterText() string { return l.filter }
func (l *list[T]) sortable() bool     { return len(l.orders) > 1 }

func (l *list[T]) filterBy(text string) {
	l.filter, l.moved = text, true
	if l.applyFilter(); l.gone {
		l.choose(0)
	}
}

func (l *list[T]) sortByNext() {
	l.order = (l.order + 1) % len(l.orders)
	l.sort()
}

func (l *list[T]) selection() string {
	if l.gone {
		return ""
	}
	return l.selected
}

func (l *list[T]) goneNotice() string {
	if l.gone {
		return l.selected
	}
	return ""
}

// scroll keeps the cursor among so many rows, and returns them.
func (l *list[T]) scroll(height int) []T {
	l.height = max(height, 1)
	l.top = max(min(l.top, l.at, len(l.rows)-l.height), l.at-l.height+1, 0)
	l.top = min(l.top, len(l.rows))
	return l.rows[l.top:min(l.top+l.height, len(l.rows))]
}

// table is how a list is drawn.
type table[T any] struct {
	summary draw.Line
	columns []draw.Column
	cells   func(T) []draw.Line
	// empty stands in for the rows when there are none.
	empty string
}

// draw adds the summary and the visible rows, and leaves at least so many rows free.
func (l *list[T]) draw(c *draw.Canvas, t table[T], leave int) {
	defer func() { c.Leave(max(leave, c.Free()-1)) }()
	titles := min(len(t.columns[0].Title), 1)
	visible := l.scroll(c.Free() - leave - 1 - titles)
	c.Spread(t.summary, l.position(len(visible)))
	rows := make([][]draw.Line, len(visible))
	for i, item := range visible {
		rows[i] = t.cells(item)
	}
	switch {
	case len(l.all) == 0:
		c.Wrap(tone.Plain.Of("  "), tone.Dim.Of(t.empty), 0)
	case len(rows) == 0:
		c.Add(tone.Dim.Of("  Nothing matches the filter."))
	case l.gone:
		c.Table(t.columns, rows, -1)
	default:
		c.Table(t.columns, rows, l.at-l.top)
	}
}

func (l *list[T]) position(visible int) (line draw.Line) {
	if l.filter != "" {
		line = append(line, tone.Warn.Sprintf("  /%.20s", l.filter))
	}
	if l.sortable() && len(l.rows) > 1 {
		line = append(line, tone.Dim.Of("  by "+l.orders[l.order].name))
	}
	if visible < len(l.rows) {
		line = append(line, tone.Dim.Sprintf("  %d-%d of %s", l.top+1, l.top+visible, text.Number(int64(len(l.rows)))))
	}
	return line
}

// compareNames puts dn2 before dn10.
func compareNames[Name ~string](a, b Name) int {
	if by := strings.Compare(trimDigits(string(a)), trimDigits(string(b))); by != 0 {
		return by
	}
	if len(a) != len(b) {
		return len(a) - len(b)
	}
	return strings.Compare(string(a), string(b))
}

// trimDigits drops the digits at the end of a name.
func trimDigits(name string) string {
	for name != "" && name[len(name)-1]-'0' <= 9 {
		name = name[:len(name)-1]
	}
	return name
}

func byName[T any]() order[T] { return order[T]{"name", func(_, _ T) int { return 0 }} }
