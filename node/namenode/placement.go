package namenode

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

const (
	defaultRack   = "/default-rack"
	scriptTimeout = 5 * time.Second
	// scriptRetry is how often a script that has failed is tried again.
	scriptRetry = 2 * time.Second
)

func (n *nameNode) servePlacement(server *rpc.Server) {
	handleLookup(n, server, wire.GetPlacement, func(q *request, r *wire.PathRequest) (wire.PlacementReply, error) {
		return q.ns.Placement(q.user(), r.Path)
	})
	handle(n, server, wire.SetPlacement, func(q *request, r *wire.SetPlacementRequest) (wire.Empty, error) {
		_, err := change(q, adding, namespace.SetPlacement, r)
		if err == nil {
			q.note("PLACEMENT_SET", "the placement of %s was set: policy %q, together %v", r.Path, r.Policy, r.Together)
			_, err = q.gather(q.ctx)
		}
		return wire.Empty{}, err
	})
}

// gather gives each directory that is kept together a full set of nodes.
func (o *office) gather(ctx context.Context) (more bool, err error) {
	o.gathering.Lock()
	defer o.gathering.Unlock()
	var changed []namespace.Rule
	o.update(func() {
		if o.permit(adding) != nil || !o.replicas.Settled(o.clock.now()) {
			return
		}
		for _, rule := range o.ns.Rules() {
			if !rule.Together {
				continue
			}
			if nodes := o.replicas.ColocationNodes(rule); !slices.Equal(nodes, rule.Nodes) {
				changed = append(changed, namespace.Rule{Dir: rule.Dir, Nodes: nodes})
			}
		}
	})
	for _, rule := range changed {
		if _, err := logEdit(ctx, o, namespace.Gather, o.self, &rule); err != nil {
			return false, err
		}
	}
	return false, nil
}

// rackOf returns the rack of a registering DataNode. If the topology script fails, a known node keeps
// its rack and a new one must wait: a guess would set blocks moving.
func (n *nameNode) rackOf(ctx context.Context, node wire.Node) (string, error) {
	if node.Rack != "" && node.Rack != defaultRack || n.config.TopologyScript == "" {
		n.rackFailures.Delete(node.Name)
		return cmp.Or(node.Rack, defaultRack), nil
	}
	host, _, _ := net.SplitHostPort(node.Address)
	rack, err := runTopologyScript(ctx, n.config.TopologyScript, host)
	if err == nil {
		n.rackFailures.Delete(node.Name)
		return rack, nil
	}
	err = wire.Unavailable.Errorf("%s for %s (%s) %v", n.config.TopologyScript, node.Name, host, err)
	if _, failedBefore := n.rackFailures.Swap(node.Name, rackFailure{err, node}); !failedBefore {
		n.record(wire.SeverityWarn, "TOPOLOGY_SCRIPT", "", "the topology script %v", err)
	}
	n.mu.RLock()
	defer n.mu.RUnlock()
	if record, known := n.ns.Node(node.Name); known {
		return record.Rack, nil
	}
	return "", err
}

// rackFailure is why the topology script gave a node no rack.
type rackFailure struct {
	error
	node wire.Node
}

// watchRacks tries the topology script again where it has failed, so that mending it is enough.
func (o *office) watchRacks(ctx context.Context) {
	every(ctx, scriptRetry, func() {
		for _, failure := range o.rackFailures.Range {
			node := failure.(rackFailure).node
			rack, err := o.rackOf(ctx, node)
			o.update(func() {
				if known, _, registered := o.replicas.Registered(node.Name); err == nil && registered && known.Rack != rack {
					o.replicas.ForceReregister(node.Name) // it registers again, and gets its rack
				}
			})
		}
	})
}

func runTopologyScript(ctx context.Context, script, host string) (string, error) {
	if strings.HasPrefix(host, "-") {
		return "", fmt.Errorf("was not run: %q is no host", host)
	}
	ctx, cancel := context.WithTimeout(ctx, scriptTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, script, host)
	var output, complaint headWriter
	command.Stdout, command.Stderr, command.WaitDelay = &output, &complaint, time.Second/2
	// What hangs is seldom the script itself, so its children go with it.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	err := command.Run()
	switch words := bytes.Fields(output); {
	case ctx.Err() != nil:
		return "", fmt.Errorf("did not answer within %v", scriptTimeout)
	case command.Process == nil:
		return "", fmt.Errorf("failed: %w", cmp.Or(CheckScript(script), err))
	case err != nil:
		return "", errors.New(strings.TrimSuffix(fmt.Sprintf("failed: %v: %.200s", err, bytes.Join(bytes.Fields(complaint), []byte(" "))), ": "))
	case len(words) != 1 || !printable(string(words[0])):
		return "", fmt.Errorf("printed %.80q instead of one rack", []byte(output))
	default:
		return "/" + strings.Trim(string(words[0]), "/"), nil
	}
}

// headWriter keeps the start of what it is given.
type headWriter []byte

func (h *headWriter) Write(p []byte) (int, error) {
	const most = 512
	*h = append(*h, p[:min(len(p), most-len(*h))]...)
	return len(p), nil
}
