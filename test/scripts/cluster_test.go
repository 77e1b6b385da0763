package scripts

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/rogpeppe/go-internal/testscript"
)

func startCluster(ts *testscript.TestScript, args []string) {
	runProgram(ts, false, append([]string{"local", "start", "--quiet", "--timeout", "1m"}, args...))
}

type localNode struct {
	Name, Role, Dir, Address string
	PID                      int
}

func listNodes(ts *testscript.TestScript) (nodes []localNode) {
	runProgram(ts, false, []string{"local", "status", "--json", "--dir", ts.Getenv("CLUSTER")})
	for line := range strings.Lines(ts.ReadFile("stdout")) {
		var node localNode
		ts.Check(json.Unmarshal([]byte(line), &node))
		nodes = append(nodes, node)
	}
	return nodes
}

func findNode(ts *testscript.TestScript, name string) localNode {
	nodes := listNodes(ts)
	i := slices.IndexFunc(nodes, func(node localNode) bool { return node.Name == name })
	if i < 0 {
		ts.Fatalf("the cluster has no node %s", name)
	}
	return nodes[i]
}

func signalNode(ts *testscript.TestScript, args []string) {
	const usage = "signal KILL|TERM|STOP|CONT NODE..."
	needArgs(ts, args, 2, usage)
	signal, known := map[string]syscall.Signal{
		"KILL": syscall.SIGKILL, "TERM": syscall.SIGTERM, "STOP": syscall.SIGSTOP, "CONT": syscall.SIGCONT,
	}[args[0]]
	if !known {
		ts.Fatalf("usage: %s", usage)
	}
	var pids []int
	for _, name := range args[1:] {
		pid := findNode(ts, name).PID
		if pid <= 0 {
			ts.Fatalf("%s is not running", name)
		}
		pids = append(pids, pid)
	}
	for _, pid := range pids {
		ts.Check(syscall.Kill(pid, signal))
	}
}

// flipReplica finds a node's copy of a local file by its content, so that it works for packs too.
func flipReplica(ts *testscript.TestScript, args []string) {
	needArgs(ts, args, 2, "flip NODE FILE")
	content := []byte(ts.ReadFile(args[1]))
	middle := content[len(content)/2:]
	middle = middle[:min(len(middle), 32)]
	flipped := false
	ts.Check(filepath.WalkDir(findNode(ts, args[0]).Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		stored, err := os.ReadFile(path)
		offset := bytes.Index(stored, middle)
		if err != nil || offset < 0 {
			return err
		}
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		defer file.Close()
		flipped = true
		_, err = file.WriteAt([]byte{^stored[offset]}, int64(offset))
		return err
	}))
	if !flipped {
		ts.Fatalf("%s holds no replica of %s", args[0], args[1])
	}
}
