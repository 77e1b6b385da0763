package terminal

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
)

const escape = "\x1b"

func (u *user) startCluster(args ...string) {
	u.Cleanup(func() { u.run("local", "destroy", "--yes") })
	u.run(append([]string{"local", "start", "--timeout", "1m"}, args...)...)
}

func (u *user) put(name string, size int) {
	cmd := u.command("put", "-", name)
	cmd.Stdin = bytes.NewReader(bytes.Repeat([]byte{'x'}, size))
	u.must(cmd.Run())
}

type localNode struct {
	Name, Dir string
	PID       int
}

func (u *user) node(name string) (node localNode) {
	for line := range strings.Lines(u.run("local", "status", "--json")) {
		if u.must(json.Unmarshal([]byte(line), &node)); node.Name == name {
			return node
		}
	}
	u.Fatalf("there is no node %s", name)
	return node
}

func TestAnIncident(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.startCluster("--namenodes", "3", "--set", "heartbeat=200ms", "--set", "late_after=2s", "--set", "dead_after=4s",
		"--set", "block_size=1M", "--set", "volume_capacity=64M")
	u.put("/big", 16<<20)
	w := u.open("tui", "nodes", "--refresh", "200ms")
	w.shows(`3 live, 0 late, 0 dead`)

	t.Log("a killed DataNode turns late, then dead")
	u.must(syscall.Kill(u.node("dn2").PID, syscall.SIGKILL))
	w.shows(`dn2 +/rack2 +LATE +\ds +●*·+`)
	w.shows(`dn2 +/rack2 +DEAD`)
	u.confirms(`"name":"dn2".*"state":"dead"`, "node", "ls", "--json")
	u.run("local", "start", "dn2")
	w.shows(`(?s) OK .*3 live`)

	t.Log("safe mode is entered and left")
	w.press("6S", "Press y")
	w.press("y", "SAFE MODE ON")
	u.confirms("Safe mode is ON", "safemode", "get")
	w.press("S", "Type local")
	w.press("local\r", "safe mode off")
	u.confirms("Safe mode is OFF", "safemode", "get")

	t.Log("a failover happens")
	u.confirms(`"active":"nn1"`, "status", "--json")
	w.press("jjF", `Fail over from nn1 to nn3`)
	w.press("nn3\r", `(?s)active nn3 .*nn3 +namenode +active`)
	u.confirms(`"name":"nn3","role":"namenode","state":"active"`, "ha", "status", "--json")

	t.Log("fsck finds a damaged replica, and sees it repaired")
	u.run("repair", "pause")
	replicas, _ := filepath.Glob(filepath.Join(u.node("dn1").Dir, "current", "*", "*", "blk_*[0-9]"))
	damaged := bytes.Repeat([]byte{'x'}, 1<<20)
	damaged[5000]++
	u.must(os.WriteFile(replicas[0], damaged, 0o600))
	w.press("4v", "Reread every replica")
	w.press("\r", `(?s)failed their checksums: 1.*few copies +/big.*dn1 \(corrupt\)`)
	u.confirms(`"under_replicated":1`, "fsck", "--json")
	w.press("R", `(?s)Resume it.*Press y`)
	w.press("y", "Repair has mended all")
	w.shows("Every block has all its copies")
	u.confirms(`"under_replicated":0`, "fsck", "--verify", "--json")

	t.Log("the balancer runs to the end")
	u.run("local", "add", "datanode")
	w.press("5", `dn4 .* under`)
	w.press("B", "Press y")
	w.press("y", `(?s)BALANCED.* 0 outside`)
	u.confirms(`"state":"balanced"`, "balancer", "status", "--json")

	t.Log("an outage is labelled, and outlived")
	u.run("local", "stop", "nn1", "nn3")
	w.press("1", `(?s)UNKNOWN.*STALE \d+s.*No quorum`)
	u.run("local", "start")
	w.shows(` OK  local`)
	w.press("q", "")
	w.exits(0)
}

func TestEverydayWork(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.startCluster("--datanodes", "1", "--set", "replication=1", "--set", "heartbeat=200ms", "--set", "late_after=5s")
	u.run("mkdir", "/team")
	u.put("/team/plan", 3<<10)
	u.run("snapshot", "create", "/team", "monday")
	u.put("/team/draft", 5<<10)
	u.run("rm", "/team/draft")
	w := u.open("tui", "space", "--refresh", "200ms")

	t.Log("what was deleted is found and restored, and a quota is set")
	w.shows(`> 8.0 KiB .* team/ +3.0 KiB +5.0 KiB`)
	w.press("t", "/team/draft")
	w.press("U", "Press y")
	w.press("y", "Restored /team/draft")
	u.confirms("/team/draft", "ls", "/team")
	w.press("h", `> 8.0 KiB .* team/ +8.0 KiB +0 B`)
	w.press("Q1G\r", "Press y")
	w.press("y", "/team is limited")
	u.confirms(`"space_quota":1073741824`, "quota", "ls", "--json")

	t.Log("a snapshot opens in Files, which goes to a path")
	w.press("n", "monday")
	w.press("\r", `(?s)/team/.snapshot/monday.* plan`)
	w.press("g/team/draft\r", "5.0 KiB, replication 1")

	t.Log("a user is capped, and the cap is lifted")
	w.press("8", `> admin`)
	w.press("L100000\rnone\r", "Press y")
	w.press("y", `admin \(capped\)`)
	u.confirms(`"calls":100000`, "top", "caps", "--json")
	w.press("U", "Press y")
	w.press("y", "admin has no cap")
	u.confirms("There are no caps", "top", "caps")

	t.Log("a folder that the node's settings lack is not adopted, and a node that is gone is forgotten")
	w.press("2O"+u.temp+"\r", "Press y")
	w.press("y", "Not done")
	u.must(syscall.Kill(u.node("dn1").PID, syscall.SIGKILL))
	w.shows("F forget")
	w.press("F", `(?s)Forget dn1 and its replicas \(it holds 2 blocks.*Type dn1`)
	w.press("dn1\r", "Forgot dn1")
	u.confirms(`^$`, "node", "ls", "--json")
}

func TestTheTerminal(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.startCluster("--datanodes", "1", "--set", "replication=1")
	u.put("/a\x1b]0;pwned\a\x1b[2Jz", 10)
	as := func(t *testing.T) *user { return &user{t, u.home, u.temp, u.env} }

	t.Run("escape codes in a name are shown", func(t *testing.T) {
		w := as(t).open("tui", "files")
		w.shows(`a\\x1b\]0;pwned\\a\\x1b\[2Jz`)
		w.press("X", "Type delete")
		if strings.Contains(w.sent(), escape+"]") {
			t.Errorf("the terminal was sent %q", w.sent())
		}
	})

	t.Run("another command asks the terminal nothing", func(t *testing.T) {
		w := as(t).open("ls", "/")
		w.shows("pwned")
		if w.exits(0); strings.Contains(w.sent(), escape) {
			t.Errorf("the terminal was sent %q", w.sent())
		}
	})

	t.Run("pasted text confirms nothing", func(t *testing.T) {
		w := as(t).open("tui", "ha")
		w.press("S", "Press y")
		w.press(escape+"[200~y"+escape+"[201~\r\r\rn", "S enter safe mode")
		w.press("q", "")
		w.exits(0)
		w.confirms("Safe mode is OFF", "safemode", "get")
	})

	t.Run("a resized window is drawn anew", func(t *testing.T) {
		w := as(t).open("fsck", "-i", "/")
		w.shows("HEALTHY")
		w.must(pty.Setsize(w.master, &pty.Winsize{Cols: 30, Rows: 5}))
		w.shows(`OK +q quit`)
	})

	t.Run("NO_COLOR and a plain locale get plain text", func(t *testing.T) {
		cmd := u.command("balancer", "-i", "--threshold", "3")
		cmd.Env = append(slices.Clip(cmd.Env), "NO_COLOR=1", "LC_ALL=C")
		w := as(t).openCommand(cmd)
		if w.shows(`Threshold 3 points`); regexp.MustCompile(`\x1b\[[0-9;]*m|[^\x00-\x7f]`).MatchString(w.sent()) {
			t.Errorf("the terminal was sent %q", w.sent())
		}
	})

	for name, way := range map[string]struct {
		keys   string
		signal syscall.Signal
	}{
		"q": {keys: "q"}, "Ctrl-C in a dialog": {keys: "6S\x03"},
		"SIGINT": {signal: syscall.SIGINT}, "SIGTERM": {signal: syscall.SIGTERM}, "SIGHUP": {signal: syscall.SIGHUP}, "SIGQUIT": {signal: syscall.SIGQUIT},
	} {
		t.Run(name+" restores the terminal", func(t *testing.T) {
			w := as(t).open("tui")
			w.shows("active nn1")
			if w.press(way.keys, ""); way.signal == 0 {
				w.exits(0)
			} else {
				w.must(w.cmd.Process.Signal(way.signal))
				w.exits(128 + int(way.signal))
			}
			w.isRestored()
		})
	}

	t.Run("Ctrl-Z restores the terminal, and fg takes it again", func(t *testing.T) {
		shell := exec.Command("sh", "-mc", `"$0" tui; echo stopped; read -r line; fg`, program)
		shell.Env = u.env
		w := as(t).openCommand(shell)
		w.shows("active nn1")
		w.press("\x1a", "stopped")
		w.isRestored()
		w.press("\n", "active nn1")
		w.press("q", "")
		w.exits(0)
	})

	t.Run("without a terminal it points to status", func(t *testing.T) {
		cmd := u.command("tui")
		if output, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 2 || !bytes.Contains(output, []byte("dfsctl status")) {
			t.Errorf("%v: %s", cmd.ProcessState, output)
		}
	})
}
