package files

import (
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"dfsctl/cli/files/perm"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// statusJSON is what ls, stat and find print with --json.
type statusJSON struct {
	Path        string    `json:"path"`
	Type        string    `json:"type"`
	Size        int64     `json:"size"`
	Replication int       `json:"replication"`
	BlockSize   int64     `json:"block_size"`
	Owner       string    `json:"owner"`
	Group       string    `json:"group"`
	Mode        string    `json:"mode"`
	ModTime     timestamp `json:"mtime"`
	AccessTime  timestamp `json:"atime"`
	Open        bool      `json:"open"`
}

func (i item) json() statusJSON {
	return statusJSON{
		Path: i.path, Type: typeName(i.Dir), Size: i.Size, Replication: i.Replication, BlockSize: i.BlockSize,
		Owner: i.Owner, Group: i.Group, Mode: perm.Octal(i.Mode),
		ModTime: timestamp(i.ModTime), AccessTime: timestamp(i.AccessTime), Open: i.Open,
	}
}

func typeName(dir bool) string {
	if dir {
		return "directory"
	}
	return "file"
}

// timestamp is a time in JSON: RFC 3339 of a fixed width, so that it sorts as text.
type timestamp wire.Time

func (t timestamp) MarshalText() ([]byte, error) {
	return wire.Time(t).Std().UTC().AppendFormat(nil, "2006-01-02T15:04:05.000Z07:00"), nil
}

// minute spells a time for a listing, in the local zone.
func minute(t wire.Time) string { return t.Std().Format(time.DateOnly + " 15:04") }

func number[N int | int64](n N) string { return strconv.FormatInt(int64(n), 10) }

// sizeStyle is the value of a -h flag.
type sizeStyle struct{ human bool }

const humanUsage = "print sizes such as 1.5 G"

// spell writes a size in bytes or, as HDFS does with -h, as "512", "64 M" or "1.5 G".
func (s sizeStyle) spell(size int64) string {
	if !s.human || size < 1024 {
		return number(size)
	}
	const prefixes = "KMGTPE"
	power, unit := 0, int64(1024)
	for ; power < len(prefixes)-1 && math.Round(float64(size)/float64(unit)*10) >= 10240; power++ {
		unit *= 1024
	}
	if size%unit == 0 {
		return number(size/unit) + " " + prefixes[power:power+1]
	}
	return strconv.FormatFloat(float64(size)/float64(unit), 'f', 1, 64) + " " + prefixes[power:power+1]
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
