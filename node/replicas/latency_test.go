package replicas_test

import (
	"testing"
	"time"

	"dfsctl/node/replicas"
	"dfsctl/wire"
)

func TestAnOverloadedNameNodePingsFewNodesAtOnceAndAllInTurn(t *testing.T) {
	const nodes = 500
	w := newWorld(t, 1, nodes, 10)
	pinged := map[wire.NodeName]bool{}
	var pings []replicas.Ping
	for range 6 {
		pings = w.picture.JudgeLatency(pings, w.now)
		if len(pings) > nodes/2 {
			t.Fatalf("%d of %d nodes are pinged at once", len(pings), nodes)
		}
		for i := range pings {
			pings[i].Took, pinged[pings[i].Node.Name] = time.Second, true
		}
	}
	if len(pinged) != nodes {
		t.Errorf("only %d of %d nodes were pinged", len(pinged), nodes)
	}
}
