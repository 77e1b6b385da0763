package wire

import (
	"context"
	"fmt"
	"net"
)

// Endpoint is an address and what the server there must prove to be.
type Endpoint struct {
	Address string
	Role    Role
	Name    NodeName // empty for any node of that role
}

func (e Endpoint) String() string {
	if e.Name == "" {
		return fmt.Sprintf("the %s at %s", e.Role, e.Address)
	}
	return fmt.Sprintf("%s at %s", e.Name, e.Address)
}

// DialFunc opens a TCP connection. Tests put a network of their own behind it.
type DialFunc func(ctx context.Context, address string) (net.Conn, error)
