package terminal

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

// remains lists the user's files, and the processes whose command lines name their temporary folder.
func (u *user) remains() string {
	var found []string
	for _, dir := range []string{u.home, u.temp} {
		entries, err := os.ReadDir(dir)
		u.must(err)
		for _, entry := range entries {
			found = append(found, entry.Name())
		}
	}
	processes, err := exec.Command("ps", "-ww", "-A", "-o", "args=").Output()
	u.must(err)
	for line := range strings.Lines(string(processes)) {
		if strings.Contains(line, u.temp) {
			found = append(found, line)
		}
	}
	return fmt.Sprint(found)
}

func (u *user) hasNoRemains() {
	u.Helper()
	if left := u.remains(); left != "[]" {
		u.Errorf("the demo left %s", left)
	}
}

func TestTheTour(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.env = append(u.env, "DFSCTL_CONFIG=/no/such/file")
	if output := u.run("demo"); !strings.Contains(output, "hold exactly what was written") || !strings.Contains(output, "saw 0 errors") {
		t.Error(output)
	}
	u.hasNoRemains()
}

func TestTheDemoLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	t.Run("q", func(t *testing.T) {
		w := newUser(t).open("demo")
		w.shows("5 live")
		w.press("N", "Kill nn1")
		w.press("y", "active nn[23]")
		w.press("V", "Start nn1 again")
		w.press("y", "Revived nn1")
		w.press("Z", `Make dn\d slow`)
		w.press("y", `dn\d is stalling`)
		w.press("q", "cluster is gone")
		w.exits(0)
		w.hasNoRemains()
	})
	t.Run("SIGHUP", func(t *testing.T) {
		w := newUser(t).open("demo")
		w.shows("5 live")
		w.must(w.cmd.Process.Signal(syscall.SIGHUP))
		w.exits(129)
		w.hasNoRemains()
	})
	t.Run("Ctrl-C while it starts", func(t *testing.T) {
		w := newUser(t).open("demo")
		w.eventually("datanode --config", w.remains)
		w.must(w.cmd.Process.Signal(syscall.SIGINT))
		w.exits(130)
		w.hasNoRemains()
	})
	t.Run("SIGKILL", func(t *testing.T) {
		if runtime.GOOS != "linux" {
			t.Skip("only Linux ties a process's life to its parent's")
		}
		w := newUser(t).open("demo")
		w.shows("5 live")
		w.must(w.cmd.Process.Kill())
		w.eventually(`^\[\]$`, w.remains)
	})
}
