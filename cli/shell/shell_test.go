package shell

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/cobra"
	"pgregory.net/rapid"

	"dfsctl/tui/text"
	"dfsctl/wire"
)

type session struct {
	*Env
	stdout, stderr strings.Builder
}

func newSession() *session {
	s := &session{}
	s.Env = New(Process{Stdin: strings.NewReader(""), Stdout: &s.stdout, Stderr: &s.stderr})
	return s
}

// run executes `dfsctl cmd ARGS...`, with body as the command.
func (s *session) run(ctx context.Context, body func(*cobra.Command, []string) error, args ...string) ExitCode {
	root, cmd := &cobra.Command{Use: "dfsctl"}, &cobra.Command{Use: "cmd", RunE: body}
	cmd.Flags().Bool("skip-trash", false, "")
	cmd.Flags().BoolP("recursive", "r", false, "")
	cmd.Flags().BoolP("human", "h", false, "")
	cmd.Flags().StringP("format", "f", "", "")
	cmd.Flags().Bool("files", false, "")
	cmd.Flags().String("name", "", "")
	root.AddCommand(cmd)
	return s.Execute(ctx, root, append([]string{"cmd"}, args...))
}

func TestHDFSSpellings(t *testing.T) {
	for typed, want := range map[string]string{
		"-skipTrash -rh a":       "human=true recursive=true skip-trash=true [a]",
		"--skipTrash=false -":    "skip-trash=false [-]",
		"-files":                 "files=true []",
		"-fx":                    "format=x []",
		"-name -files -files":    "files=true name=-files []",
		"-rf -skipTrash":         "format=-skipTrash recursive=true []",
		"-name=a=b -- -files -r": "name=a=b [-files -r]",
	} {
		var got string
		s := newSession()
		code := s.run(t.Context(), func(cmd *cobra.Command, args []string) error {
			for _, name := range []string{"files", "format", "human", "name", "recursive", "skip-trash"} {
				if flag := cmd.Flag(name); flag.Changed {
					got += name + "=" + flag.Value.String() + " "
				}
			}
			got += fmt.Sprint(args)
			return nil
		}, strings.Fields(typed)...)
		if got != want || code != ExitOK {
			t.Errorf("%s: got %q, code %d, %s; want %q", typed, got, code, &s.stderr, want)
		}
	}
}

func TestTheGravestErrorDecidesInAnyOrder(t *testing.T) {
	ascending := []struct {
		err  error
		code ExitCode
	}{
		{nil, 0}, {fs.ErrPermission, 1}, {wire.Invalid.At("/a"), 1}, {wire.NotFound, 1}, {Usage(wire.Invalid), 2},
		{wire.Denied, 4}, {wire.Unauthenticated, 4}, {wire.SafeMode, 3}, {wire.NotActive, 3},
		{fmt.Errorf("reading: %w", wire.Unavailable), 3}, {wire.NoAnswer, 5},
	}
	rapid.Check(t, func(rt *rapid.T) {
		s, gravest := newSession(), 0
		picks := rapid.SliceOf(rapid.IntRange(0, len(ascending)-1)).Draw(rt, "errors")
		code := s.run(t.Context(), func(*cobra.Command, []string) (joined error) {
			for _, i := range picks {
				if gravest = max(gravest, i); rapid.Bool().Draw(rt, "report") {
					s.Report("/p", ascending[i].err)
				} else {
					joined = errors.Join(joined, ascending[i].err)
				}
			}
			return joined
		})
		if code != ascending[gravest].code {
			rt.Fatalf("got %d, want %d", code, ascending[gravest].code)
		}
	})
}

func TestMessagesNameThePathOnceOnOneLine(t *testing.T) {
	s := newSession()
	code := s.run(t.Context(), func(*cobra.Command, []string) error {
		s.Report("a", wire.NotFound.At("/user/ann/a"))
		s.Report("", wire.Exists.At("/b"))
		s.Report("c\n\x1b\xff\u202e", &fs.PathError{Op: "open", Path: "c", Err: syscall.EACCES})
		return ExitFailed
	})
	want := "cmd: `a': No such file or directory\ncmd: `/b': File exists\ncmd: `c\\n\\x1b\\xff\\u202e': permission denied\n"
	if got := s.stderr.String(); got != want || code != ExitFailed {
		t.Errorf("got %q and code %d, want %q", got, code, want)
	}
}

func TestJSONKeepsTextAndCannotSteerATerminal(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		name := rapid.StringOf(rapid.OneOf(rapid.Rune(), rapid.RuneFrom([]rune("\x7f\u009b\u202e\u2066\n\\")))).Draw(rt, "text")
		s := newSession()
		s.PrintJSON(name)
		s.Stdout.Flush()
		line := strings.TrimSuffix(s.stdout.String(), "\n")
		var back string
		if err := json.Unmarshal([]byte(line), &back); err != nil || back != name || text.Escape(line) != line {
			rt.Fatalf("printed %q, %v", line, err)
		}
	})
}

type failingWriter struct{ err error }

func (w failingWriter) Write([]byte) (int, error) { return 0, w.err }

func TestFailedOutputStopsTheCommand(t *testing.T) {
	for cause, want := range map[error]struct {
		code    ExitCode
		message string
	}{
		syscall.EPIPE:  {141, ""},
		syscall.ENOSPC: {1, "cmd: writing the output: no space left on device\n"},
	} {
		s := newSession()
		s.Stdout = newOutput(failingWriter{cause})
		code := s.run(t.Context(), func(cmd *cobra.Command, _ []string) error {
			for cmd.Context().Err() == nil {
				s.Printf("a line\n")
			}
			return cmd.Context().Err()
		})
		if code != want.code || s.stderr.String() != want.message {
			t.Errorf("%v: got %d, %q", cause, code, &s.stderr)
		}
	}
}

func TestInterruptEndsAWaitForInput(t *testing.T) {
	s := newSession()
	silent, writer := io.Pipe()
	defer writer.Close()
	s.stdin = silent
	ctx, interrupt := context.WithCancelCause(t.Context())
	code := s.run(ctx, func(cmd *cobra.Command, _ []string) error {
		go interrupt(ExitBySignal(syscall.SIGINT))
		_, err := io.ReadAll(s.Stdin(cmd.Context()))
		if err == nil {
			t.Error("the interrupt passed for the end of the input")
		}
		return err
	})
	if code != 130 || s.stderr.Len() > 0 {
		t.Errorf("got %d, %q", code, &s.stderr)
	}
}

func TestConfirm(t *testing.T) {
	for _, c := range []struct {
		terminal, yes bool
		typed         string
		want          ExitCode
	}{{false, false, "y\n", 2}, {false, true, "", 0}, {true, false, "Yes\n", 0}, {true, false, "\n", 1}, {true, false, "", 1}} {
		s := newSession()
		s.stdin, s.StdinIsTerminal, s.StderrIsTerminal, s.Yes = strings.NewReader(c.typed), c.terminal, c.terminal, c.yes
		if got := CodeOf(s.Confirm(t.Context(), "delete it")); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestURLsMustNameTheConfiguredCluster(t *testing.T) {
	s := newSession()
	s.Assignments = []string{"cluster=prod", "namenodes=nn1,[::1]:9000"}
	for arg, want := range map[string]string{
		"/a": "/a", "a:b": "a:b", "/x/a://b": "/x/a://b", "hdfs:///a": "/a", "dfs://prod": "/", "HDFS://nn1/a%20?#": "/a%20?#",
		"dfs://nn1:8020/a": "/a", "dfs://[::1]:9000/a": "/a",
		"dfs://test/a": "", "dfs://nn1:1/a": "", "s3://prod/a": "",
	} {
		if got, err := s.StripURL(arg); got != want || (CodeOf(err) == ExitUsage) != (want == "") {
			t.Errorf("%s: got %q, %v", arg, got, err)
		}
	}
}

func TestAwaitTimesOutOnlyWithoutProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, start := newSession(), time.Now()
		err := s.Await(t.Context(), time.Second, func() (pending, err error) {
			return fmt.Errorf("%v done", min(time.Since(start), time.Hour)), nil
		})
		if waited := time.Since(start); CodeOf(err) != ExitUnavailable || waited != time.Hour+s.Timeout {
			t.Errorf("got %v after %v", err, waited)
		}
	})
}
