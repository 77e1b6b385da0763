package client

import (
	"context"
	"slices"
	"sync"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
	"dfsctl/wire/wait"
)

// reportReadsEvery is how late a DataNode hears of direct reads, and so how late a new cap reaches them.
const reportReadsEvery = 100 * time.Millisecond

// directReports holds the direct files whose reads their DataNodes have yet to hear of.
type directReports struct {
	mu    sync.Mutex
	files []*directFile
}

// countDirect costs one atomic addition, except for a file's first read since its last report.
func (c *Client) countDirect(f *directFile, bytes int) {
	if f.unreported.Add(int64(bytes)) != int64(bytes) || !f.reported {
		return
	}
	r := &c.directReports
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.files = append(r.files, f); len(r.files) == 1 {
		c.spawn(&c.reports, func() {
			wait.Sleep(c.staying, reportReadsEvery)
			c.reportDirectReads()
		})
	}
}

func (c *Client) reportDirectReads() {
	r := &c.directReports
	r.mu.Lock()
	files := r.files
	r.files = nil
	r.mu.Unlock()
	byNode := map[wire.Endpoint][]*directFile{}
	for _, f := range files {
		byNode[f.node.Endpoint()] = append(byNode[f.node.Endpoint()], f)
	}
	var sending sync.WaitGroup
	defer sending.Wait()
	for node, files := range byNode {
		sending.Go(func() {
			const atOnce = 1024 // well within the values that a request may have
			for some := range slices.Chunk(files, atOnce) {
				c.reportTo(node, some)
			}
		})
	}
}

// reportTo tries once: a report that is lost only leaves a count short.
func (c *Client) reportTo(node wire.Endpoint, files []*directFile) {
	var request wire.ReportReadsRequest
	for _, f := range files {
		request.Reads = append(request.Reads, wire.DirectRead{Block: f.block, Bytes: f.unreported.Swap(0)})
	}
	ctx, cancel := context.WithTimeout(c.open, c.attemptTimeout)
	defer cancel()
	conn, err := c.pool.Conn(ctx, node)
	if err != nil {
		return
	}
	if reply, _ := rpc.Invoke(ctx, conn, wire.ReportReads, &request); reply.Capped {
		for _, f := range files {
			f.capped.Store(true)
		}
	}
}
