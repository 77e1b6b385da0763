// Package manual keeps the Markdown pages true: their links must lead somewhere, and their examples must print what they show.
//
//	go test ./test/manual -run Links
//	go test ./test/manual -run Examples/docs/using/files.md
//
// # Writing an example
//
// A block fenced as "console" is run. Give any other fence to what cannot run on a local cluster.
//
//	```console
//	$ echo hello | dfsctl put - /hello.txt
//	$ dfsctl ls /hello.txt
//	-rw-r--r--   3 admin supergroup          6 2030-01-31 09:00 /hello.txt
//	$ dfsctl cat /nothing    # exits 1
//	dfsctl: ...
//	```
//
// A command follows "$ ", and goes on after a line that ends in a backslash. It must exit with 0, or with the code in a
// closing "# exits N". The lines up to the next command are its standard output and error, neither of which is a terminal:
//
//   - A line of only "..." stands for any number of lines, and "..." within a line for any text in that line.
//   - A date, a time of day or a port of 127.0.0.1 stands for any other, and a run of spaces for any run of spaces.
//   - The home folder is shown as /home/you.
//
// All of a page's commands run in order in one bash, in an empty home folder, on the page's own new local cluster.
// Comments that start a line, and that readers do not see, prepare what the examples need:
//
//	<!-- cluster: --datanodes 5 --set heartbeat=100ms -->
//	<!-- setup
//	dfsctl local stop dn2
//	await 'dn2 .* dead' dfsctl node ls
//	-->
//
// "cluster" gives the arguments of `dfsctl local start`, or is "none" for a page that starts its own. "setup" holds commands,
// one a line, which must succeed and may print anything; a single one fits in "<!-- setup COMMAND -->".
// `await PATTERN COMMAND...` repeats a command until its output matches. Use it, and never a sleep, for what takes time.
// Nodes and background jobs are killed when the page ends.
package manual

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"dfsctl/test/program"
)

// patience is how long a page may take before it counts as hung.
const patience = 3 * time.Minute

const await = `await() { until "${@:2}" 2>&1 | grep -E -- "$1"; do sleep 0.05; done; }`

func TestExamples(t *testing.T) {
	if testing.Short() {
		t.Skip("starts a cluster for each page")
	}
	bin := t.TempDir()
	program.Build(t, ".", bin, false)
	for name, text := range readPages(t) {
		steps, err := parseSteps(text)
		if err != nil {
			t.Errorf("%s:%v", name, err)
		} else if len(steps) > 0 {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				for _, fault := range follow(t, bin, steps) {
					t.Errorf("%s:%s", name, fault)
				}
			})
		}
	}
}

// follow runs the steps up to the first with a wrong exit code, and returns what differs from the page.
func follow(t *testing.T, bin string, steps []step) (faults []string) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer program.StopNodes(t, home)
	results := t.TempDir()
	script := await + "\n"
	for i, s := range steps {
		script += fmt.Sprintf("{ %s\n} >'%s/%d' 2>&1; code=$?; [ $code = %d ] || exit $code\n: >'%[2]s/%[3]d.done'\n", s.command, results, i, s.code)
	}
	ended := runShell(t, bin, home, script)
	for i, s := range steps {
		result := filepath.Join(results, strconv.Itoa(i))
		output, _ := os.ReadFile(result) // there is none after a syntax error
		printed := strings.ReplaceAll(string(output), home, "/home/you")
		if _, err := os.Stat(result + ".done"); err != nil {
			return append(faults, fmt.Sprintf("%d: $ %s\nshould exit with %d, but: %s\n%s", s.line, s.command, s.code, ended, printed))
		}
		if !matches(s.shown, printed) {
			faults = append(faults, fmt.Sprintf("%d: $ %s\nprints:\n%sbut the page shows:\n%s", s.line, s.command, printed, s.shown))
		}
	}
	return faults
}

// runShell runs a script, kills its background jobs, and says how it ended.
func runShell(t *testing.T, bin, home, script string) string {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	shell := exec.CommandContext(ctx, "bash", "-c", "umask 022\n"+script)
	shell.Dir = home
	shell.Env = []string{"HOME=" + home, "PATH=" + bin + ":" + os.Getenv("PATH"), "TZ=UTC", "LC_ALL=C"}
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := shell.Start(); err != nil {
		t.Fatal(err)
	}
	_ = shell.Wait()                                      // ProcessState has the result
	_ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) // there may be no job
	if ctx.Err() != nil {
		return "it did not end"
	}
	return shell.ProcessState.String()
}
