package files

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"dfsctl/cli/shell"
	"dfsctl/tui/text"
)

func (i item) json() shell.FileJSON { return shell.DescribeFile(i.path, i.FileStatus) }

func number[N int | int64](n N) string { return strconv.FormatInt(int64(n), 10) }

// sizeStyle is the value of a -h flag.
type sizeStyle struct{ human bool }

const humanUsage = "print sizes such as 1.5 G"

// spell writes a size in bytes or, as HDFS does with -h, as "512", "64 M" or "1.5 G".
func (s sizeStyle) spell(size int64) string {
	if s.human {
		return text.HadoopSize(size, 1)
	}
	return number(size)
}

// columns prints rows in columns that grow to fit. It holds back a bounded number of rows.
type columns struct {
	env *shell.Env
	gap string
	// widths has the least width of each column but the last, which is not padded. As in printf,
	// a negative one aligns to the left.
	widths []int
	rows   [][]string
}

func (c *columns) add(cells ...string) {
	const heldBack = 1024
	for i := range cells {
		cells[i] = c.env.Text(cells[i])
	}
	for i, width := range c.widths {
		if length := utf8.RuneCountInString(cells[i]); width < 0 {
			c.widths[i] = min(width, -length)
		} else {
			c.widths[i] = max(width, length)
		}
	}
	if c.rows = append(c.rows, cells); len(c.rows) == heldBack {
		c.flush()
	}
}

func (c *columns) flush() {
	var text strings.Builder
	for _, row := range c.rows {
		for i, cell := range row {
			if i > 0 {
				text.WriteString(c.gap)
			}
			if i < len(c.widths) {
				cell = pad(cell, c.widths[i])
			}
			text.WriteString(cell)
		}
		text.WriteByte('\n')
	}
	c.env.Printf("%s", text.String())
	c.rows = c.rows[:0]
}

func pad(cell string, width int) string {
	spaces := strings.Repeat(" ", max(width, -width)-utf8.RuneCountInString(cell))
	if width < 0 {
		return cell + spaces
	}
	return spaces + cell
}
