package namenode

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
)

const (
	defaultRack   = "/default-rack"
	scriptTimeout = 5 * time.Second
	// scriptRetry is how often a script that has failed is tried again.
	scriptRetry = 2 * time.Second
)

// rackResolver finds the racks of DataNodes that state none.
type rackResolver struct {
	script    string
	namespace *namespaceStore
	replicas  *replicaManager
	events    *eventLog

	// failures has a rackFailure for each DataNode for which the script last failed.
	failures sync.Map
}

// rackOf returns the rack of a DataNode that registers from an address. If the topology script fails, a known node keeps
// its rack and a new one must wait: a guess would set blocks moving.
func (r *rackResolver) rackOf(ctx context.Context, node wire.Node, from netip.Addr) (string, error) {
	if node.Rack != "" && node.Rack != defaultRack || r.script == "" {
		r.failures.Delete(node.Name)
		return cmp.Or(node.Rack, defaultRack), nil
	}
	host, _, _ := net.SplitHostPort(node.Address)
	address := host
	if _, err := netip.ParseAddr(host); err != nil && from.IsValid() {
		address = from.Unmap().WithZone("").String()
	}
	var former namespace.NodeRecord
	var known bool
	r.namespace.read(func(ns *namespace.Namespace) { former, known = ns.Node(node.Name) })
	ctx, cancel := context.WithTimeout(ctx, scriptTimeout)
	defer cancel()
	rack, err := chooseRack(host, address, former.Rack, func(host string) (string, error) { return runTopologyScript(ctx, r.script, host) })
	if err == nil {
		r.failures.Delete(node.Name)
		return rack, nil
	}
	err = wire.Unavailable.Errorf("%s for %s (%s) %v", r.script, node.Name, host, err)
	if _, failedBefore := r.failures.Swap(node.Name, rackFailure{err, node, from}); !failedBefore {
		r.events.record(wire.SeverityWarn, wire.CodeTopologyScript, "", "the topology script %v", err)
	}
	if known {
		return former.Rack, nil
	}
	return "", err
}

// unknownHost is in no table, so a script's answer for it is the one that it gives when it does not know.
const unknownHost = "unknown.invalid"

// chooseRack asks a script that may go by addresses, as HDFS's do, or by names. If it seems to know both, and
// differently, a node stays in its former rack, and otherwise the address decides.
func chooseRack(name, address, former string, ask func(host string) (string, error)) (string, error) {
	byAddress, addressErr := ask(address)
	if name == address {
		return byAddress, addressErr
	}
	byName, nameErr := ask(name)
	if byName == byAddress {
		return byAddress, addressErr
	}
	switch otherwise, _ := ask(unknownHost); {
	case byName == otherwise:
		return byAddress, addressErr
	case byAddress == otherwise, addressErr != nil, nameErr == nil && byName == former:
		return byName, nameErr
	}
	return byAddress, nil
}

// rackFailure is why the topology script gave a node no rack.
type rackFailure struct {
	error
	node wire.Node
	from netip.Addr
}

// retry tries the topology script again where it has failed, so that fixing it is enough.
func (r *rackResolver) retry(ctx context.Context) {
	every(ctx, scriptRetry, func() {
		for _, failure := range r.failures.Range {
			node := failure.(rackFailure).node
			rack, err := r.rackOf(ctx, node, failure.(rackFailure).from)
			r.replicas.update(func(_ *namespace.Namespace, blocks *replicas.Map) {
				if known, _, registered := blocks.Registered(node.Name); err == nil && registered && known.Rack != rack {
					blocks.ForceReregister(node.Name) // it registers again, and gets its rack
				}
			})
		}
	})
}

// problems says why the script is failing, for each node that it fails for.
func (r *rackResolver) problems() (reasons []string) {
	for _, failure := range r.failures.Range {
		reasons = append(reasons, fmt.Sprint(failure))
	}
	return reasons
}

func runTopologyScript(ctx context.Context, script, host string) (string, error) {
	if strings.HasPrefix(host, "-") {
		return "", fmt.Errorf("was not run: %q is no host", host)
	}
	command := scriptCommand(ctx, script, host)
	var output, complaint headWriter
	command.Stdout, command.Stderr, command.WaitDelay = &output, &complaint, time.Second/2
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
