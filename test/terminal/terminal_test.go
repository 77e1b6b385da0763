// Package terminal tests the real program in a pseudo-terminal, and reads its screen through an emulator.
package terminal

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/hinshun/vt10x"
	"golang.org/x/term"

	"dfsctl/cli"
	"dfsctl/test/overlap"
)

const patience = 30 * time.Second

var program string

func TestMain(m *testing.M) {
	// Linking the program in makes any change to it void this package's cached result.
	fmt.Fprintf(io.Discard, "%p", cli.Main)
	dir, err := os.MkdirTemp("", "dfsctl-test-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	program = filepath.Join(dir, "dfsctl")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", program, "dfsctl").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("building dfsctl: %v\n%s", err, output))
	}
	overlap.Allow()
	m.Run()
}

// user has a home and a temporary folder of their own.
type user struct {
	*testing.T
	home, temp string
	env        []string
}

func newUser(t *testing.T) *user {
	u := &user{T: t, home: t.TempDir(), temp: t.TempDir()}
	u.env = []string{"HOME=" + u.home, "TMPDIR=" + u.temp, "PATH=" + os.Getenv("PATH"), "TERM=xterm-256color", "LANG=C.UTF-8"}
	return u
}

func (u *user) must(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u *user) command(args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = u.env
	return cmd
}

func (u *user) run(args ...string) string {
	u.Helper()
	output, err := u.command(args...).CombinedOutput()
	if err != nil {
		u.Fatalf("dfsctl %q: %v\n%s", args, err, output)
	}
	return string(output)
}

// confirms runs a command, whatever its exit code, until it prints something that matches.
func (u *user) confirms(pattern string, args ...string) {
	u.Helper()
	u.eventually(pattern, func() string {
		output, _ := u.command(args...).CombinedOutput()
		return string(output)
	})
}

func (u *user) eventually(pattern string, look func() string) {
	u.Helper()
	wanted := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		if seen := look(); wanted.MatchString(seen) {
			return
		} else if time.Now().After(deadline) {
			u.Fatalf("nothing matches %q in:\n%s", pattern, seen)
		}
	}
}

// window is a terminal that never answers a query, with one process in it.
type window struct {
	*user
	cmd           *exec.Cmd
	master, slave *os.File
	screen        vt10x.Terminal
	before        *term.State
	exited        chan struct{}

	mu  sync.Mutex
	raw bytes.Buffer
}

func (u *user) open(args ...string) *window { return u.openCommand(u.command(args...)) }

func (u *user) openCommand(cmd *exec.Cmd) *window {
	w := &window{user: u, cmd: cmd, screen: vt10x.New(vt10x.WithSize(80, 24)), exited: make(chan struct{})}
	var err error
	w.master, w.slave, err = pty.Open()
	u.must(err)
	u.must(pty.Setsize(w.master, &pty.Winsize{Cols: 80, Rows: 24}))
	w.before = w.modes()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = w.slave, w.slave, w.slave
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	u.must(cmd.Start())
	go func() { _ = w.emulate() }() // it ends when the terminal is closed
	go func() {
		_ = cmd.Wait() // the state says more
		close(w.exited)
	}()
	u.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-w.exited
		w.slave.Close()
		w.master.Close()
	})
	return w
}

func (w *window) emulate() error {
	for input := bufio.NewReader(io.TeeReader(w.master, w)); ; {
		if err := w.screen.Parse(input); err != nil {
			return err
		}
	}
}

func (w *window) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.raw.Write(p)
}

// sent is every byte that has reached the terminal.
func (w *window) sent() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.raw.String()
}

func (w *window) modes() *term.State {
	state, err := term.GetState(int(w.master.Fd()))
	w.must(err)
	return state
}

// press sends keys, and waits for the screen to match.
func (w *window) press(keys, pattern string) {
	w.Helper()
	_, err := w.master.WriteString(keys)
	w.must(err)
	w.shows(pattern)
}

func (w *window) shows(pattern string) {
	w.Helper()
	w.eventually(pattern, w.screen.String)
}

func (w *window) exits(code int) {
	w.Helper()
	select {
	case <-w.exited:
	case <-time.After(patience):
		w.Fatalf("it has not ended:\n%s", w.screen)
	}
	if got := w.cmd.ProcessState.ExitCode(); got != code {
		w.Fatalf("it ended with %d, want %d:\n%s", got, code, w.screen)
	}
}

// isRestored waits for the first screen, a cursor, plain pasting and the modes from before.
func (w *window) isRestored() {
	w.Helper()
	w.eventually("^true true true true$", func() string {
		sent := w.sent()
		undone := func(done, undo string) bool { return strings.LastIndex(sent, undo) > strings.LastIndex(sent, done) }
		return fmt.Sprint(undone("\x1b[?1049h", "\x1b[?1049l"), undone("\x1b[?25l", "\x1b[?25h"), undone("\x1b[?2004h", "\x1b[?2004l"),
			reflect.DeepEqual(w.modes(), w.before))
	})
}
