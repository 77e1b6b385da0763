//go:build linux

package processes

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"
)

// outerNetwork names, to the test's second run, the network namespace that it must not be in.
const outerNetwork = "DFSCTL_TEST_OUTER_NETWORK"

var stopSignals = []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP}

// TestMain runs the test again in network and mount namespaces of its own. All that it makes in them is
// hidden from the host, and goes with its processes however they end.
func TestMain(m *testing.M) {
	if !isolated() {
		code, err := runIsolated()
		if err == nil {
			os.Exit(code)
		}
		fmt.Printf("No partitions: network namespaces cannot be made (%v). The other faults run on loopback.\n", err)
	}
	m.Run()
}

func ownNetwork() string {
	link, _ := os.Readlink("/proc/self/ns/net")
	return link
}

func isolated() bool {
	outer := os.Getenv(outerNetwork)
	return strings.HasPrefix(outer, "net:[") && outer != ownNetwork()
}

func runIsolated() (code int, err error) {
	// The same flags show whether this user, this kernel and the installed programs can do what is needed.
	attributes := &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
	for _, link := range []string{"bridge", "veth"} {
		probe := exec.Command("ip", "link", "add", "type", link)
		probe.SysProcAttr = attributes
		if err := probe.Run(); err != nil {
			return 0, err
		}
	}
	if _, err := os.Readlink("/proc/self/ns/net"); err != nil {
		return 0, err
	}
	again := exec.Command("/proc/self/exe", os.Args[1:]...)
	again.Env = append(os.Environ(), outerNetwork+"="+ownNetwork())
	again.Stdout, again.Stderr, again.SysProcAttr = os.Stdout, os.Stderr, attributes
	if err := again.Start(); err != nil {
		return 0, err
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, stopSignals...)
	go func() {
		for s := range signals {
			_ = again.Process.Signal(s)
		}
	}()
	_ = again.Wait()
	return again.ProcessState.ExitCode(), nil
}

// host is a place on the network: a node's namespace or, without one, the test's own, where the clients are.
type host struct {
	namespace, ip string
}

// network is a bridge with a namespace for each node, or else a corner of loopback.
type network struct {
	t       *testing.T
	bridged bool
	prefix  string
	clients host
	hosts   int
}

func newNetwork(t *testing.T) *network {
	if !isolated() {
		return &network{t: t, prefix: fmt.Sprintf("127.%d.%d.", 1+os.Getpid()>>8%250, os.Getpid()%256), hosts: 1}
	}
	const names = "/run/netns"
	must(t, os.MkdirAll(names, 0o755))
	must(t, syscall.Mount("tmpfs", names, "tmpfs", 0, ""))
	n := &network{t: t, bridged: true, prefix: "192.0.2.", clients: host{ip: "192.0.2.1"}, hosts: 1}
	n.ip(n.clients, "link set lo up", "link add eth0 address 02:00:00:00:00:01 up type bridge", "address add "+n.clients.ip+"/24 dev eth0")
	t.Cleanup(func() { n.ip(n.clients, "link delete eth0") })
	return n
}

func (n *network) addHost(name string) host {
	n.hosts++
	h := host{ip: fmt.Sprint(n.prefix, n.hosts)}
	if n.bridged {
		h.namespace = name
		n.ip(n.clients, "netns add "+name, "link add "+name+" master eth0 up type veth peer name eth0 netns "+name)
		n.t.Cleanup(func() { n.ip(n.clients, "link delete "+name, "netns delete "+name) })
		n.ip(h, "link set lo up", "link set eth0 up", "address add "+h.ip+"/24 dev eth0")
	}
	return h
}

// cut loses, without a word, all that some hosts send to others: it goes to a hardware address that nobody has.
func (n *network) cut(from, to []host) (mend func()) {
	each := func(format string) {
		for _, sender := range from {
			var commands []string
			for _, receiver := range to {
				commands = append(commands, fmt.Sprintf(format, receiver.ip))
			}
			n.ip(sender, commands...)
		}
	}
	each("neighbor replace %s dev eth0 lladdr 02:00:00:00:00:ff nud permanent")
	return func() { each("neighbor flush to %s dev eth0 nud permanent") }
}

func (n *network) ip(at host, commands ...string) {
	n.t.Helper()
	cmd := at.command("ip", "-batch", "-")
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	if output, err := cmd.CombinedOutput(); err != nil {
		n.t.Fatalf("ip %q at %s: %v\n%s", commands, at.ip, err, output)
	}
}

// command runs a program on the host, out of reach of the terminal's signals, and never beyond the test's life.
func (h host) command(args ...string) *exec.Cmd {
	if h.namespace != "" {
		args = append([]string{"ip", "netns", "exec", h.namespace}, args...)
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	return cmd
}

func (h host) String() string { return cmp.Or(h.namespace, "clients") }
