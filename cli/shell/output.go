package shell

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"sync"
	"text/tabwriter"

	"dfsctl/cli/internal/progress"
	"dfsctl/tui/text"
	"dfsctl/wire/exactjson"
)

// Output is a buffered stream that remembers its first error. It is safe for concurrent use.
type Output struct {
	mu       sync.Mutex
	buffer   *bufio.Writer
	eager    bool // a person is watching
	err      error
	onFailed func()
}

func newOutput(w io.Writer) *Output {
	return &Output{buffer: bufio.NewWriterSize(w, 64<<10), eager: isTerminal(w), onFailed: func() {}}
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	n, err := o.buffer.Write(p)
	if err == nil && o.eager {
		err = o.buffer.Flush()
	}
	o.note(err)
	return n, err
}

// Flush writes what is buffered. A command needs it only before it waits.
func (o *Output) Flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.note(o.buffer.Flush())
}

func (o *Output) note(err error) {
	if err != nil && o.err == nil {
		o.err = err
		o.onFailed()
	}
}

func (o *Output) finish() error {
	o.Flush()
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.err
}

// Printf prints a result. Users' text must go through Text first.
func (e *Env) Printf(format string, args ...any) { fmt.Fprintf(e.Stdout, format, args...) }

// Infof prints a line that tells a person what was done, unless --quiet or --json was given.
func (e *Env) Infof(format string, args ...any) {
	if !e.Quiet && !e.JSON {
		e.Printf("%s\n", e.Text(fmt.Sprintf(format, args...)))
	}
}

// Announce tells of a change: as a line for people, or as result with --json.
func (e *Env) Announce(result any, format string, args ...any) {
	if e.JSON {
		e.PrintJSON(result)
	}
	e.Infof(format, args...)
}

// PrintJSON prints v as one line.
func (e *Env) PrintJSON(v any) {
	if text := e.JSONText(v); text != "" {
		e.Printf("%s\n", text)
	}
}

// JSONText returns v as JSON that is safe for a terminal.
func (e *Env) JSONText(v any) string {
	line, err := exactjson.Encode(v)
	if err != nil {
		e.Report("", err)
		return ""
	}
	return text.EscapeWith(line, func(r rune) string { return fmt.Sprintf(`\u%04x`, r) })
}

// Meter starts showing progress, if a person is watching. The caller stops it.
func (e *Env) Meter(label string, unit progress.Unit) *progress.Meter {
	var terminal io.Writer
	if e.StderrIsTerminal && !e.Quiet {
		terminal = e.Stderr
	}
	meter := progress.Start(terminal, label, unit)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.BeforeMessage = meter.Clear
	return meter
}

// PrintTable prints rows in aligned columns. Cells are always escaped, so that a row is a line.
func (e *Env) PrintTable(rows [][]string) {
	table := tabwriter.NewWriter(e.Stdout, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = text.Escape(cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	_ = table.Flush() // Stdout keeps the error
}

// Text returns users' text as stdout should get it: escaped for a terminal, and otherwise as it is.
func (e *Env) Text(s string) string {
	if e.StdoutIsTerminal {
		return text.Escape(s)
	}
	return s
}
