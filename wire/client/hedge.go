package client

import (
	"context"
	"sync"
	"time"

	"dfsctl/wire"
)

// span is the bytes of a block that one call reads.
type span struct {
	offset int64
	length int
}

// hedge reads from other replicas once the first has taken too long. Until then it is only a timer,
// and it is used again, so that a prompt read starts no goroutine and allocates nothing for it.
type hedge struct {
	timer *time.Timer
	done  chan hedgeResult
	job   hedgeJob

	mu      sync.Mutex
	over    bool
	stopRun context.CancelFunc
}

type hedgeJob struct {
	ctx     context.Context
	reader  *blockReader
	request wire.BlockRequest
	span    span
	others  []wire.Node
	// coded, if set, rebuilds the span of its fragment at index. others then hold the fragments that it would use.
	coded *codedReader
	index int
	// cut, if set, is asked in place of request.
	cut *wire.ReadCutRequest
	// stopFirst ends the call to the first replica.
	stopFirst context.CancelFunc
}

type hedgeResult struct {
	begun bool
	data  *wire.Buffer // nil unless another replica has served the span
	took  time.Duration
}

// rebuildDelays makes a hedge wait longer where it would read several times as much.
const rebuildDelays = 2

// startHedge returns nil if there is no other replica. The caller calls end.
func (c *Client) startHedge(job hedgeJob) *hedge {
	if len(job.others) == 0 {
		return nil
	}
	h, ok := c.hedges.Get().(*hedge)
	if !ok {
		h = &hedge{done: make(chan hedgeResult, 1)}
		h.timer = time.AfterFunc(time.Hour, h.run)
	}
	h.job = job
	delay := c.latencies.hedgeDelay(job.others, job.span.length)
	if job.coded != nil {
		delay *= rebuildDelays
	}
	h.timer.Reset(delay)
	return h
}

func (h *hedge) run() {
	result := hedgeResult{begun: true}
	defer func() { h.done <- result }()
	h.mu.Lock()
	job, began := h.job, time.Now()
	ctx, cancel := context.WithCancel(job.ctx)
	defer cancel()
	if h.stopRun = cancel; h.over {
		cancel()
	}
	h.mu.Unlock()
	if result.data = job.readElsewhere(ctx); result.data != nil {
		result.took = time.Since(began)
		job.stopFirst()
	}
}

// readElsewhere returns nil if the others cannot serve the span.
func (job hedgeJob) readElsewhere(ctx context.Context) *wire.Buffer {
	retry := job.reader.client.newRetrier()
	if job.coded != nil {
		data, _ := job.coded.rebuildShard(ctx, &roundup{retry: retry}, job.index, job.span)
		return data
	}
	for others := job.others; len(others) > 0 && ctx.Err() == nil; others = others[1:] {
		if data, err := job.reader.readFirst(ctx, &retry, others, job.request, job.span); err == nil {
			return data
		}
	}
	return nil
}

// end follows the call to the first replica, and returns what the others have given by now.
func (h *hedge) end() hedgeResult {
	if h == nil {
		return hedgeResult{}
	}
	if h.timer.Stop() {
		c := h.job.reader.client
		h.job = hedgeJob{}
		c.hedges.Put(h)
		return hedgeResult{}
	}
	h.mu.Lock()
	if h.over = true; h.stopRun != nil {
		h.stopRun()
	}
	h.mu.Unlock()
	return <-h.done
}
