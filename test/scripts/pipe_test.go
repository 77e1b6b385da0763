package scripts

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// makeFIFO lets a script hold a writer in the middle of its input for as long as it likes.
func makeFIFO(ts *testscript.TestScript, args []string) {
	needArgs(ts, args, 1, "fifo NAME")
	ts.Check(syscall.Mkfifo(ts.MkAbs(args[0]), 0o600))
	fifo, err := os.OpenFile(ts.MkAbs(args[0]), os.O_RDWR, 0)
	ts.Check(err)
	ts.Defer(func() { fifo.Close() })
	ts.SetCmd("feed", positive(func(ts *testscript.TestScript, args []string) {
		needArgs(ts, args, 1, "feed FILE")
		_ = fifo.SetWriteDeadline(time.Now().Add(patience)) // not every system has deadlines for named pipes
		_, err := fifo.WriteString(ts.ReadFile(args[0]))
		ts.Check(err)
	}))
	ts.SetCmd("eof", positive(func(ts *testscript.TestScript, _ []string) {
		ts.Check(fifo.Close())
		ts.Check(os.Remove(fifo.Name()))
	}))
}

// findPipeline reads the order of a pipeline from which DataNode has a connection to which.
func findPipeline(ts *testscript.TestScript, _ []string) {
	nodes := slices.DeleteFunc(listNodes(ts), func(node localNode) bool { return node.Role != "datanode" })
	await(ts, "a pipeline of three DataNodes", func() bool {
		next := map[string]string{}
		for _, from := range nodes {
			dialed := remoteAddresses(ts, from.PID)
			for _, to := range nodes {
				if slices.Contains(dialed, fmt.Sprintf("0100007F:%04X", netip.MustParseAddrPort(to.Address).Port())) {
					next[from.Name] = to.Name
				}
			}
		}
		for first, middle := range next {
			if last := next[middle]; last != "" {
				ts.Setenv("FIRST", first)
				ts.Setenv("MIDDLE", middle)
				ts.Setenv("LAST", last)
				return true
			}
		}
		return false
	})
}

// remoteAddresses lists the far ends of a process's TCP connections, as /proc spells them.
func remoteAddresses(ts *testscript.TestScript, pid int) (addresses []string) {
	descriptors, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	ts.Check(err)
	open := map[string]bool{}
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(descriptor) // it may have been closed since
		open[target] = true
	}
	const remote, inode = 2, 9
	for line := range strings.Lines(ts.ReadFile("/proc/net/tcp")) {
		if fields := strings.Fields(line); open["socket:["+fields[inode]+"]"] {
			addresses = append(addresses, fields[remote])
		}
	}
	return addresses
}
