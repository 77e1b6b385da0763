//go:build linux

package processes

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// node is a process that the test may kill. Its methods do nothing if it is already as they would leave it.
type node struct {
	host
	cluster                  *cluster
	role, name, dir, address string
	settings                 []string
	// newSettings are those that release 0.1 would refuse in a file.
	newSettings []string
	// old has it start with release 0.1.
	old bool
	// args, if set, take the place of its role's.
	args    []string
	process *exec.Cmd // nil while it is down
	ended   chan struct{}
}

func (c *cluster) newNode(role, name string, settings ...string) *node {
	n := &node{host: c.network.addHost(name), cluster: c, role: role, name: name, dir: filepath.Join(c.dir, name), old: *upgrade}
	n.address = n.ip + ":18020"
	n.settings = append([]string{"listen=" + n.address, "http=" + n.ip + ":18021"}, settings...)
	return n
}

func (n *node) String() string { return n.name }

// start does not wait for the node to serve. If it ends by itself, the test fails.
func (n *node) start() {
	if n.process != nil {
		return
	}
	t := n.cluster.t
	log, err := os.OpenFile(filepath.Join(n.dir, "node.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(t, err)
	defer log.Close()
	args := n.args
	if args == nil {
		args = []string{n.role, "--config", filepath.Join(n.dir, "node.toml")}
	}
	if !n.old {
		args = withSettings(args, n.newSettings)
	}
	process, ended := n.command(append([]string{n.cluster.program(n.old)}, args...)...), make(chan struct{})
	process.Stderr = log
	must(t, process.Start())
	n.process, n.ended = process, ended
	go func() {
		defer close(ended)
		if err := process.Wait(); process.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL && !n.cluster.quitting.Load() {
			text, _ := os.ReadFile(log.Name())
			t.Errorf("%s ended by itself (%v). The end of its log:\n%s", n, err, text[max(len(text)-4000, 0):])
		}
	}()
}

func start(nodes ...*node) {
	for _, n := range nodes {
		n.start()
	}
}

func send(s syscall.Signal, nodes ...*node) {
	for _, n := range nodes {
		if n.process != nil {
			_ = n.process.Process.Signal(s) // one that has ended has failed the test
		}
	}
}

// logStacks ends the nodes, each with the stacks of its goroutines in its log.
func (c *cluster) logStacks() {
	c.quitting.Store(true)
	send(syscall.SIGQUIT, c.nodes()...)
	send(syscall.SIGCONT, c.nodes()...)
	for _, n := range c.nodes() {
		if n.process != nil {
			<-n.ended
		}
	}
}

// kill ends the nodes at one moment.
func kill(nodes ...*node) {
	send(syscall.SIGKILL, nodes...)
	for _, n := range nodes {
		if n.process != nil {
			<-n.ended
			n.process = nil
		}
	}
}
