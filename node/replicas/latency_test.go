package replicas_test

import (
	"math"
	"testing"
	"time"

	"dfsctl/node/replicas"
	"dfsctl/wire"
)

func TestPingsAreFewWhileEachNeedsAHandshake(t *testing.T) {
	const nodes = 150
	w := newWorld(t, 1, nodes, 10)
	pinged := map[wire.NodeName]bool{}
	var pings []replicas.Ping
	for range 7 {
		if pings = w.picture.JudgeLatency(pings, nodes-1, w.now); len(pings) > 25 {
			t.Fatalf("%d nodes are pinged at once", len(pings))
		}
		for _, ping := range pings {
			pinged[ping.Node.Name] = true
		}
	}
	if len(pinged) != nodes {
		t.Errorf("only %d of %d nodes were pinged", len(pinged), nodes)
	}
}

func TestAnOverloadedNameNodePingsFewNodesAtOnceAndAllInTurn(t *testing.T) {
	const nodes = 500
	w := newWorld(t, 1, nodes, 10)
	pinged := map[wire.NodeName]bool{}
	var pings []replicas.Ping
	for range 6 {
		pings = w.picture.JudgeLatency(pings, math.MaxInt, w.now)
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
