package shell

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"syscall"

	"dfsctl/tui/text"
	"dfsctl/wire"
)

// ExitCode is a process's exit status. As an error, it ends a command with that code and no message.
type ExitCode int

// The exit codes.
const (
	ExitOK          ExitCode = 0
	ExitFailed      ExitCode = 1 // also: the answer is no
	ExitUsage       ExitCode = 2
	ExitUnavailable ExitCode = 3
	ExitDenied      ExitCode = 4
	ExitUncertain   ExitCode = 5
)

func (c ExitCode) Error() string { return "exit status " + strconv.Itoa(int(c)) }

// ExitBySignal is the code that shells give to a process that sig ended.
func ExitBySignal(sig syscall.Signal) ExitCode { return 128 + ExitCode(sig) }

// precedence orders the codes by how much harm a script does by missing them. A doubt about a
// change comes first, and an outage must never pass for "not found".
var precedence = []ExitCode{ExitOK, ExitFailed, ExitUsage, ExitDenied, ExitUnavailable, ExitUncertain}

func moreSevere(a, b ExitCode) ExitCode {
	if slices.Index(precedence, a) > slices.Index(precedence, b) && slices.Contains(precedence, b) {
		return a
	}
	return b
}

var errDeclined = errors.New("not confirmed; nothing was changed")

type codedError struct {
	error
	code ExitCode
}

func (e codedError) Unwrap() error { return e.error }

// WithCode gives err an exit code other than that of its kind. It returns nil for nil.
func WithCode(code ExitCode, err error) error {
	if err == nil {
		return nil
	}
	return codedError{err, code}
}

// Usage marks err as bad usage or configuration. It returns nil for nil.
func Usage(err error) error { return WithCode(ExitUsage, err) }

// Usagef returns an error of bad usage or configuration.
func Usagef(format string, args ...any) error { return Usage(fmt.Errorf(format, args...)) }

// Advised is a reason that is followed by a next step. HDFS's spellings leave that out.
type Advised struct {
	Reason error
	Advice string
}

func (e Advised) Error() string { return e.Reason.Error() + "; " + e.Advice }
func (e Advised) Unwrap() error { return e.Reason }

// CodeOf returns the exit code that err calls for.
func CodeOf(err error) ExitCode {
	if coded, ok := errors.AsType[codedError](err); ok {
		return coded.code
	}
	if code, ok := errors.AsType[ExitCode](err); ok {
		return code
	}
	switch wire.KindOf(err) {
	case "":
		return ExitOK
	case wire.Unavailable, wire.SafeMode, wire.NotActive, wire.Overloaded:
		return ExitUnavailable
	case wire.Denied, wire.Unauthenticated:
		return ExitDenied
	case wire.NoAnswer:
		return ExitUncertain
	}
	return ExitFailed
}

// Report prints "CMD: `PATH': REASON" and counts err towards the exit code, so that a command can
// go on to its next path and return nil. With an empty path, err's own is kept. A nil err is ignored.
func (e *Env) Report(path string, err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok && err.Error() == errors.Join(joined.Unwrap()...).Error() {
		for _, part := range joined.Unwrap() {
			e.Report(path, part)
		}
		return
	}
	if err == nil {
		return
	}
	code := CodeOf(err)
	e.mu.Lock()
	e.code = moreSevere(e.code, code)
	e.mu.Unlock()
	// Whatever fails after an interrupt fails because of it, and is no news, unless it leaves a doubt.
	if errors.Is(err, code) || e.ctx.Err() != nil && code != ExitUncertain {
		return
	}
	if e.Reword != nil {
		err = e.Reword(err)
	}
	e.message(describe(path, err))
}

func describe(path string, err error) string {
	if path == "" {
		return err.Error()
	}
	reason := err.Error()
	if remote, ok := errors.AsType[*wire.Error](err); ok && remote.Error() == reason {
		reason = remote.Message
	} else if local, ok := errors.AsType[*fs.PathError](err); ok && local.Error() == reason {
		reason = local.Err.Error()
	}
	return wire.Failed.Errorf("%s", reason).At(path).Error()
}

// Warnf prints "CMD: TEXT" on stderr, unless --quiet was given. It does not change the exit code.
func (e *Env) Warnf(format string, args ...any) {
	if !e.Quiet {
		e.message(fmt.Sprintf(format, args...))
	}
}

func (e *Env) message(line string) {
	e.Stdout.Flush()
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.BeforeMessage != nil {
		e.BeforeMessage()
	}
	fmt.Fprintln(e.Stderr, text.Escape(cmp.Or(e.Name, e.command)+": "+line))
}
