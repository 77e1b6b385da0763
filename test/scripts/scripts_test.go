// Package scripts tests the real program: each *.txtar file is a script that runs dfsctl and
// its nodes as separate processes. README.md lists the commands that scripts can use.
package scripts

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"dfsctl/test/overlap"
	"dfsctl/test/program"
)

func TestMain(m *testing.M) {
	overlap.Allow()
	m.Run()
}

func TestScripts(t *testing.T) {
	bin := t.TempDir()
	program.Build(t, ".", bin, program.Raced())
	source, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:                ".",
		RequireUniqueNames: true,
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, ".home")
			env.Setenv("HOME", home)
			env.Setenv("XDG_CONFIG_HOME", filepath.Join(home, "config"))
			env.Setenv("XDG_STATE_HOME", filepath.Join(home, "state"))
			env.Setenv("CLUSTER", filepath.Join(home, "state", "dfsctl", "local"))
			env.Setenv("PATH", fmt.Sprintf("%s%c%s", bin, filepath.ListSeparator, env.Getenv("PATH")))
			env.Setenv("SOURCE", source)
			env.Setenv("TZ", "UTC")
			env.Setenv("GORACE", "atexit_sleep_ms=0 halt_on_error=1")
			env.Defer(func() { program.StopNodes(env.T().(testing.TB), env.WorkDir) })
			return os.Mkdir(home, 0o700)
		},
		Condition: func(name string) (bool, error) {
			if name == "root" {
				return os.Geteuid() == 0, nil
			} else if name != "mounts" {
				return false, fmt.Errorf("there is no condition %q", name)
			}
			return exec.CommandContext(t.Context(), "unshare", "-rm", "mount", "-t", "tmpfs", "none", t.TempDir()).Run() == nil, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"dfsctl":   runProgram,
			"exits":    exits,
			"retry":    retry,
			"cluster":  positive(startCluster),
			"signal":   positive(signalNode),
			"active":   positive(findActive),
			"hdfs":     positive(serveHDFS),
			"expire":   positive(expireAuthority),
			"flip":     positive(flipReplica),
			"random":   positive(randomFile),
			"fifo":     positive(makeFIFO),
			"pipeline": positive(findPipeline),
			"sametree": sameTree,
		},
	})
}

// positive makes a command of a function that has no use for a leading "!".
func positive(command func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command cannot be negated")
		}
		command(ts, args)
	}
}

func needArgs(ts *testscript.TestScript, args []string, least int, usage string) {
	if len(args) < least {
		ts.Fatalf("usage: %s", usage)
	}
}
