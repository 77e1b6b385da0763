package role

import "dfsctl/wire"

// HealthPath is where a node answers with its Health: 200 while it serves, and 503 before and after, or with an expired certificate.
const HealthPath = "/healthz"

// Health is what a node says of itself to anyone who asks.
type Health struct {
	Name  string    `json:"name"`
	Role  wire.Role `json:"role"`
	PID   int       `json:"pid"`
	Ready bool      `json:"ready"`
	// Problem is why a node that has started is not ready.
	Problem wire.Code `json:"problem,omitempty"`
}
