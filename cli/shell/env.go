// Package shell is the world that a command is given: its streams, global flags, settings and
// client, and the rules by which its errors become messages and an exit code.
package shell

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"dfsctl/tui/text"
	"dfsctl/wire/client"
)

// Process is what the operating system gives a command. Tests put buffers in it.
type Process struct {
	Program        string // the name that it was started by, without its folder
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// LookupEnv is nil for an empty environment.
	LookupEnv func(string) (string, bool)
}

// Env is a command's world. Its methods are safe for concurrent use.
type Env struct {
	// Stdout is buffered. A failed write cancels the command's context and decides the exit
	// code, so that printing needs no error checks.
	Stdout *Output
	// Stderr is for progress and logs. Errors go through Report, or are returned.
	Stderr io.Writer

	StdinIsTerminal, StdoutIsTerminal, StderrIsTerminal bool

	// The global flags.
	ConfigFile  string
	Assignments []string
	JSON        bool
	Quiet       bool
	Yes         bool
	Timeout     time.Duration

	// BeforeMessage, if set, runs before each line for stderr, so that a progress bar can make way.
	BeforeMessage func()
	// Name, if set, begins each message in place of the command's name.
	Name string
	// Reword, if set, gives the error to print for one that is reported. The exit code is still the original's.
	Reword func(error) error

	lookupEnv func(string) (string, bool)
	stdin     io.Reader
	stdout    io.Writer
	cluster   cluster
	ctx       context.Context // of the running command
	command   string          // its name, for messages
	flags     *pflag.FlagSet  // its flags
	program   string
	// commandLine is what the trash remembers of the command. It is empty for one that is long-lived.
	commandLine string

	mu   sync.Mutex // orders messages
	code ExitCode
}

// New returns the world of one run of one command.
func New(p Process) *Env {
	e := &Env{
		Stdout:           newOutput(p.Stdout),
		Stderr:           p.Stderr,
		lookupEnv:        p.LookupEnv,
		StdinIsTerminal:  isTerminal(p.Stdin),
		StdoutIsTerminal: isTerminal(p.Stdout),
		StderrIsTerminal: isTerminal(p.Stderr),
		Timeout:          client.DefaultTimeout,
		stdin:            p.Stdin,
		stdout:           p.Stdout,
		ctx:              context.Background(),
		command:          "dfsctl",
		program:          cmp.Or(p.Program, "dfsctl"),
	}
	if e.lookupEnv == nil {
		e.lookupEnv = func(string) (string, bool) { return "", false }
	}
	e.cluster.init(e)
	return e
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Terminal returns the standard input and output unwrapped, or nil unless both are a terminal.
func (e *Env) Terminal() (in, out *os.File) {
	if !e.StdinIsTerminal || !e.StdoutIsTerminal {
		return nil, nil
	}
	return e.stdin.(*os.File), e.stdout.(*os.File)
}

// Stdin returns the standard input. A read that is waiting fails as soon as ctx ends.
func (e *Env) Stdin(ctx context.Context) io.Reader {
	if file, ok := e.stdin.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return file
		}
	}
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(context.Cause(ctx)) })
	go func() {
		_, err := io.CopyBuffer(writer, struct{ io.Reader }{e.stdin}, make([]byte, 256<<10))
		// Ctrl-C ends the whole pipeline, and the end of input that follows is not the end of the data.
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		writer.CloseWithError(err)
	}()
	return reader
}

// Confirm returns nil if the user agrees to a dangerous action, which is worded as in "delete 3 files".
// Without a terminal, only --yes agrees.
func (e *Env) Confirm(ctx context.Context, action string) error {
	if e.Yes {
		return nil
	}
	if !e.StdinIsTerminal || !e.StderrIsTerminal {
		return Usagef("this would %s; give --yes to go ahead", action)
	}
	e.Stdout.Flush()
	fmt.Fprintf(e.Stderr, "This will %s. Go ahead? [y/N] ", text.Escape(action))
	answer, _ := bufio.NewReader(e.Stdin(ctx)).ReadString('\n')
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return errDeclined
	}
	return nil
}
