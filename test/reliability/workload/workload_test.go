package workload

import (
	"testing"
	"time"

	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func TestASoundClusterPasses(t *testing.T) {
	c := cluster.Start(t, cluster.Options{DataNodes: 4, Policy: func(p *wire.Policy) {
		p.LeaseSoft, p.LeaseHard = 300*time.Millisecond, 500*time.Millisecond
		p.TokenLife = 10 * time.Second // so that the blocks that rewrites replace go while the check waits
	}})
	config := client.Config{NameNodes: c.NameNodeAddresses(), Credentials: c.Credentials(wire.Identity{Name: "admin", Role: wire.RoleAdmin})}
	w := New(Config{Seed: 1, Guest: c.Credentials(Guest), Pause: 5 * time.Millisecond, Patience: 30 * time.Second, Connect: func(int) client.Config { return config }})
	for range 2 + roundsKept {
		if err := w.Run(t.Context(), 200*time.Millisecond); err != nil {
			t.Fatal(err)
		}
		if err := w.Check(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Finish(t.Context()); err != nil {
		t.Fatal(err)
	}
	if totals := w.Totals(); totals.Written == 0 || totals.Read == 0 {
		t.Errorf("the workload did too little: %+v", totals)
	}
}
