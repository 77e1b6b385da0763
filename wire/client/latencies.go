package client

import (
	"sync"
	"time"

	"dfsctl/wire"
)

const (
	// A read is hedged no sooner than after hedgeFloor, and as long again for each full packet.
	hedgeFloor = 20 * time.Millisecond
	// latencyLife is how long a measurement counts, so that one bad moment is not held against a node that is seldom asked.
	latencyLife = 2 * time.Second
)

// latencies remembers how long each DataNode has taken to serve this client's reads.
type latencies struct {
	mu     sync.Mutex
	byNode map[latencyKey]measurement
}

type latencyKey struct {
	node  wire.NodeName
	large bool
}

func keyOf(node wire.NodeName, length int) latencyKey {
	return latencyKey{node, length > wire.MaxSmallBlock}
}

type measurement struct {
	average time.Duration
	at      time.Time
}

// record notes that a read of length bytes took from asked until now, or would have taken longer.
func (l *latencies) record(node wire.NodeName, length int, asked, now time.Time) {
	key, average := keyOf(node, length), now.Sub(asked)
	l.mu.Lock()
	defer l.mu.Unlock()
	if old, known := l.byNode[key]; known && now.Sub(old.at) < latencyLife {
		average = (old.average + average) / 2
	} else if l.byNode == nil {
		l.byNode = map[latencyKey]measurement{}
	}
	l.byNode[key] = measurement{average, now}
}

// hedgeDelay is how long to wait for one replica before asking others. It grows with the latency of
// the quickest of them, so that a cluster that is busy everywhere is not asked twice for everything.
func (l *latencies) hedgeDelay(others []wire.Node, length int) time.Duration {
	floor, quickest := hedgeFloor+hedgeFloor*time.Duration(length)/wire.MaxPacketBytes, time.Hour
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, node := range others {
		m := l.byNode[keyOf(node.Name, length)]
		if 2*m.average <= floor || time.Since(m.at) >= latencyLife {
			return floor
		}
		quickest = min(quickest, m.average)
	}
	return 2 * quickest
}
