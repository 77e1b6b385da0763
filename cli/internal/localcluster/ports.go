package localcluster

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"strconv"

	"dfsctl/cli/internal/settings"
	"dfsctl/wire"
)

// Ports come from below the range that the kernel hands to outgoing connections, one of which
// could otherwise take a node's port while the node is down.
const (
	lowestPort     = 10000
	firstEphemeral = 32768
	// portBlock aligns clusters, so that a new one seldom overlaps one that is stopped.
	portBlock = 8
)

// portPicker finds free TCP ports. Until it is closed it holds the UDP ports of the same numbers,
// which tells other pickers that they are spoken for before any node listens on them.
type portPicker struct {
	reserved reservations
	avoid    []string
	claims   []io.Closer
}

func newPortPicker(dir string) *portPicker { return &portPicker{reserved: reservationsOf(dir)} }

func portLimit() int {
	text, _ := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range")
	var first int
	if _, err := fmt.Sscan(string(text), &first); err != nil || first < lowestPort+1000 {
		return firstEphemeral
	}
	return min(first, firstEphemeral)
}

// pick returns count addresses on loopback.
func (p *portPicker) pick(count int) (addresses []string, err error) {
	p.reserved.dropLapsed()
	span := portLimit() - lowestPort
	start := rand.IntN(span/portBlock) * portBlock
	for i := 0; i < span && len(addresses) < count; i++ {
		port := strconv.Itoa(lowestPort + (start+i)%span)
		address := net.JoinHostPort(settings.Loopback, port)
		if slices.Contains(p.avoid, address) || p.reserved.has(port) {
			continue
		}
		if err = p.claim(address); err == nil {
			p.reserved.add(port)
			addresses = append(addresses, address)
		}
	}
	if len(addresses) < count {
		return nil, wire.Failed.Errorf("found no free ports on %s: %v", settings.Loopback, err)
	}
	return addresses, nil
}

func (p *portPicker) claim(address string) error {
	claim, err := net.ListenPacket("udp", address)
	if err != nil {
		return err
	}
	probe, err := net.Listen("tcp", address)
	if err != nil {
		claim.Close()
		return err
	}
	p.claims = append(p.claims, claim)
	return probe.Close()
}

func (p *portPicker) close() {
	for _, claim := range p.claims {
		claim.Close()
	}
}
