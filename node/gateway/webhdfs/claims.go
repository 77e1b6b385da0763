package webhdfs

import (
	"sync"
	"time"

	"dfsctl/node/gateway"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// claimLife is how long a name stays taken for a second step. One that comes later takes the name again, if it is free.
const claimLife = 10 * time.Second

// claims has the files whose creates are between their two steps.
type claims struct {
	mu      sync.Mutex
	waiting map[claimKey]*claim
}

type claimKey struct {
	caller *gateway.Caller
	path   string
	file   wire.FileID
}

type claim struct {
	file   *client.Writer
	timer  *time.Timer
	lapsed chan struct{}
}

// keep holds a file for its second step, and gives it up if none comes.
func (all *claims) keep(key claimKey, file *client.Writer) {
	all.mu.Lock()
	defer all.mu.Unlock()
	c := &claim{file: file, lapsed: make(chan struct{})}
	c.timer = time.AfterFunc(claimLife, func() {
		file.Abort()
		close(c.lapsed)
		all.remove(key)
	})
	all.waiting[key] = c
}

// take returns nil if the file is not held here, or no longer.
func (all *claims) take(key claimKey) *client.Writer {
	c := all.remove(key)
	if c == nil {
		return nil
	}
	if !c.timer.Stop() {
		<-c.lapsed // so that the name is free
		return nil
	}
	return c.file
}

func (all *claims) remove(key claimKey) *claim {
	all.mu.Lock()
	defer all.mu.Unlock()
	c := all.waiting[key]
	delete(all.waiting, key)
	return c
}
