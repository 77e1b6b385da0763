package scripts

import (
	"errors"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

const (
	patience     = 60 * time.Second
	pollInterval = 20 * time.Millisecond
)

func exitCode(ts *testscript.TestScript, command []string) int {
	err := ts.Exec(command[0], command[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	ts.Check(err)
	return 0
}

func runProgram(ts *testscript.TestScript, negated bool, args []string) {
	if code := exitCode(ts, append([]string{"dfsctl"}, args...)); (code != 0) != negated {
		ts.Fatalf("unexpected exit code %d", code)
	}
}

func exits(ts *testscript.TestScript, negated bool, args []string) {
	needArgs(ts, args, 2, "exits CODE PROGRAM [ARG...]")
	if code := exitCode(ts, args[1:]); (strconv.Itoa(code) == args[0]) == negated {
		ts.Fatalf("unexpected exit code %d", code)
	}
}

func retry(ts *testscript.TestScript, negated bool, args []string) {
	var pattern *regexp.Regexp
	if len(args) > 1 && args[0] == "-stdout" {
		var err error
		pattern, err = regexp.Compile("(?m)" + args[1])
		ts.Check(err)
		args = args[2:]
	}
	needArgs(ts, args, 1, "retry [-stdout PATTERN] PROGRAM [ARG...]")
	await(ts, strings.Join(args, " "), func() bool {
		holds := exitCode(ts, args) == 0
		if pattern != nil {
			holds = pattern.MatchString(ts.ReadFile("stdout"))
		}
		return holds != negated
	})
}

func await(ts *testscript.TestScript, what string, holds func() bool) {
	for deadline, pause := time.Now().Add(patience), pollInterval; !holds(); pause += pause / 4 {
		if time.Now().After(deadline) {
			ts.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(pause)
	}
}
