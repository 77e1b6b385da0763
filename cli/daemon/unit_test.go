package daemon_test

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
)

func TestTheUnitRestartsANodeThatPanics(t *testing.T) {
	const asChild = "DFSCTL_TEST_PANIC"
	if os.Getenv(asChild) != "" {
		panic("as a bug would")
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env, child.Dir = []string{asChild + "=1"}, t.TempDir()
	unit := readFile(t, "../../packaging/systemd/dfsctl@.service")
	for line := range strings.SplitSeq(unit, "\n") {
		if variable, found := strings.CutPrefix(line, "Environment="); found {
			child.Env = append(child.Env, variable)
		}
	}
	if out, _ := child.CombinedOutput(); !strings.Contains(string(out), "as a bug would") {
		t.Fatalf("there was no panic in:\n%s", out)
	}
	if code := strconv.Itoa(child.ProcessState.ExitCode()); strings.Contains(unit, "RestartPreventExitStatus="+code+"\n") {
		t.Errorf("a panic exits with %s, after which the node stays down", code)
	}
}
