package hdfs

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"dfsctl/cli/internal/transfer"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

func TestOnlyHDFSsOwnFlagsTakeACommandFromTheNativeOnes(t *testing.T) {
	for line, want := range map[string]bool{
		"balancer -threshold 5":                 true,
		"--config f balancer -policy datanode":  true,
		"fsck / -files -replicaDetails":         true,
		"balancer":                              false,
		"balancer --threshold 5":                false,
		"balancer -threshold 5 --json":          false,
		"balancer -threshold 5 --bandwidth 50M": false,
		"balancer plan -threshold 5":            false,
		"fsck / -files":                         false,
		"rm balancer -f":                        false,
	} {
		if got := spelledForHDFS(strings.Fields(line)); got != want {
			t.Errorf("%s: got %v", line, got)
		}
	}
}

func TestFlagsEndAtTheFirstPath(t *testing.T) {
	rm := dfs.verbs[slices.IndexFunc(dfs.verbs, func(v verb) bool { return v.name == "-rm" })]
	given, err := rm.parse([]string{"-r", "/a", "-skipTrash"}, dfs.flagsFirst)
	if want := []string{"/a", "-skipTrash"}; err != nil || !given.has("-r") || len(given.flags) != 1 || !slices.Equal(given.operands, want) {
		t.Errorf("got %q, %v", given, err)
	}
}

func TestAnUnknownFlagAfterAPathStopsTheCommand(t *testing.T) {
	rm := dfs.verbs[slices.IndexFunc(dfs.verbs, func(v verb) bool { return v.name == "-rm" })]
	for line, refused := range map[string]bool{"-r -skipTrash /a --dry-run": true, "/a /b -n": true, "-- /a -n": false, "/a ./-n": false} {
		if _, err := rm.parse(strings.Fields(line), dfs.flagsFirst); (err != nil) != refused {
			t.Errorf("%s: got %v", line, err)
		}
	}
	err := chmod(&call{arguments: arguments{operands: []string{"-R", "777", "/a", "--dry-run"}}})
	if err == nil || !strings.Contains(err.Error(), "Illegal option --dry-run") {
		t.Errorf("chmod: got %v", err)
	}
}

func TestAMoveKeepsWhatCameOrChangedDuringTheCopy(t *testing.T) {
	dir := t.TempDir()
	write := func(name, content string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("same", "x")
	write("grown", "x")
	copied := localTree(dir)
	write("grown", "xy")
	write("new", "x")
	var refused []string
	for _, entry := range slices.Backward(copied) {
		if entry.removeIfUnchanged() != nil {
			refused = append(refused, entry.path)
		}
	}
	left, _ := filepath.Glob(filepath.Join(dir, "*"))
	if grown := filepath.Join(dir, "grown"); !slices.Equal(left, []string{grown, filepath.Join(dir, "new")}) || !slices.Equal(refused, []string{grown, dir}) {
		t.Errorf("left %q, and refused %q", left, refused)
	}
}

func TestReportOfATroubledCluster(t *testing.T) {
	node := func(name wire.NodeName, state wire.NodeState, service wire.Service, safe bool) (n wire.NodeStatus) {
		n.Name, n.Address, n.Rack, n.State, n.Service, n.Drain = name, "[::1]:9866", defaultRack, state, service, &wire.Drain{Safe: safe}
		return n
	}
	var out strings.Builder
	c := call{Job: shell.Job{Env: shell.New(shell.Process{Stdout: &out})}}
	c.sayReport(wire.ClusterStatus{Blocks: wire.BlockCounts{Missing: 2, Corrupt: 1}, Space: wire.Space{Capacity: 3 << 29, Used: 1 << 20, Available: 3 << 20}},
		[]wire.NodeStatus{node("a", wire.NodeLate, wire.Decommissioning, false), node("b", wire.NodeDead, wire.Maintenance, true)}, time.Now())
	c.Stdout.Flush()
	rest := out.String()
	for _, want := range []string{
		"Configured Capacity: 1610612736 (1.50 GB)\nPresent Capacity: 4194304 (4 MB)\n", "DFS Used%: 25.00%\n", "\tMissing blocks: 3\n",
		"Live datanodes (1):\n\nName: [::1]:9866 (a)\nHostname: ::1\nDecommission Status : Decommission in progress\nConfigured Capacity: 0 (0 B)\n",
		"Dead datanodes (1):", "Status : In maintenance", "Decommissioning datanodes (1):", "In maintenance datanodes (1):",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is not in its place in:\n%s", want, out.String())
		}
	}
	if strings.Contains(out.String(), "Entering") {
		t.Errorf("an empty group is shown:\n%s", out.String())
	}
}

func TestAdviceIsLeftOutByTypeAndNotByText(t *testing.T) {
	for _, c := range []struct {
		path string
		err  error
		want string
	}{
		{"/a", transfer.ErrExists, "put: `/a': File exists\n"},
		{"/it's", shell.Advised{Reason: wire.IsDirectory, Advice: "don't"}, "put: `/it's': Is a directory\n"},
		{"a", transfer.LocalError(syscall.ENOENT), "put: `a': No such file or directory\n"},
		{"a", transfer.LocalError(syscall.EACCES), "put: `a': Permission denied (on this machine)\n"},
		{"/a", wire.Exists.Errorf("it already has a snapshot; see it"), "put: `/a': it already has a snapshot; see it\n"},
		{"", fmt.Errorf("and then: %w", transfer.ErrExists), "put: and then: File exists; -f replaces it\n"},
	} {
		var stderr strings.Builder
		env := shell.New(shell.Process{Stderr: &stderr})
		env.Name, env.Reword = "put", reasonOnly
		if env.Report(c.path, c.err); stderr.String() != c.want {
			t.Errorf("got %q, want %q", stderr.String(), c.want)
		}
	}
}
