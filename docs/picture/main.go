// Picture runs a program in a pseudo-terminal, and saves what it shows as SVG files. docs/picture/readme uses it.
//
//	go run ./docs/picture [-size 120x34] PROGRAM [ARGUMENT...] < STEPS
//
// Each line of STEPS is `press KEYS`, with Go's escapes, `await REGEXP`, `sleep DURATION` or `save FILE`.
package main

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
	"github.com/hinshun/vt10x"
)

const patience = time.Minute

// terminal keeps all that the program has sent.
type terminal struct {
	columns, rows int
	keyboard      io.Writer

	mu   sync.Mutex
	sent []byte
}

func main() {
	size := flag.String("size", "120x34", "the terminal's columns and rows")
	flag.Parse()
	t := &terminal{}
	if _, err := fmt.Sscanf(*size, "%dx%d", &t.columns, &t.rows); err != nil || flag.NArg() == 0 {
		log.Fatal("usage: picture [-size 120x34] PROGRAM [ARGUMENT...] < STEPS")
	}
	if err := t.run(exec.Command(flag.Arg(0), flag.Args()[1:]...), os.Stdin); err != nil {
		log.Fatal(err)
	}
}

func (t *terminal) run(program *exec.Cmd, steps io.Reader) error {
	program.Env = append(os.Environ(), "TERM=xterm-256color", "LC_ALL=C.UTF-8", "NO_COLOR=")
	master, err := pty.StartWithSize(program, &pty.Winsize{Cols: uint16(t.columns), Rows: uint16(t.rows)})
	if err != nil {
		return err
	}
	defer func() {
		_ = program.Process.Signal(syscall.SIGTERM) // it may have ended
		_ = program.Wait()
	}()
	t.keyboard = master
	go func() { _, _ = io.Copy(t, master) }() // it ends with the program
	lines := bufio.NewScanner(steps)
	for lines.Scan() {
		verb, argument, _ := strings.Cut(strings.TrimSpace(lines.Text()), " ")
		if err := t.step(verb, argument); err != nil {
			return fmt.Errorf("%s: %w", lines.Text(), err)
		}
	}
	return lines.Err()
}

func (t *terminal) step(verb, argument string) error {
	switch verb {
	case "":
		return nil
	case "press":
		keys, err := strconv.Unquote(`"` + argument + `"`)
		if err == nil {
			_, err = io.WriteString(t.keyboard, keys)
		}
		return err
	case "await":
		return t.await(argument)
	case "sleep":
		period, err := time.ParseDuration(argument)
		time.Sleep(period)
		return err
	case "save":
		return os.WriteFile(argument, svg(t.screen()), 0o644)
	}
	return fmt.Errorf("there is no step %q", verb)
}

func (t *terminal) await(pattern string) error {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return err
	}
	for deadline := time.Now().Add(patience); !wanted.MatchString(t.screen().String()); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("the screen still shows:\n%s", t.screen())
		}
	}
	return nil
}

func (t *terminal) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sent = append(t.sent, p...)
	return len(p), nil
}

// screen plays it all to an emulator. That knows no faint text, and so is given grey.
func (t *terminal) screen() vt10x.View {
	t.mu.Lock()
	defer t.mu.Unlock()
	screen := vt10x.New(vt10x.WithSize(t.columns, t.rows))
	_, _ = screen.Write(bytes.ReplaceAll(t.sent, []byte("\x1b[2m"), []byte("\x1b[90m"))) // it fails only at half a character
	return screen
}
