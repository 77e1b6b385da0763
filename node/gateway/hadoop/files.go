package hadoop

import (
	"crypto/subtle"
	"sync"
	"time"

	"dfsctl/node/gateway"
	"dfsctl/wire"
)

var (
	errStopping = wire.Unavailable.Errorf("the gateway is stopping, and opens no more files")
	errSilent   = wire.LeaseLost.Errorf("the file was closed because its writer was silent for too long")
)

// holder is whom a lease belongs to. Hadoop names each client, and the name outlives its connections.
type holder struct {
	caller *gateway.Caller
	client string
}

// openFiles are the files that callers are writing. One that has failed stays for as long as a lease lasts, to tell why.
type openFiles struct {
	meter Meter

	mu       sync.Mutex
	byID     map[wire.FileID]*openFile
	byHolder map[holder]*lease
	// open counts those that are being opened or written.
	open    int
	drained chan struct{} // nil until the gateway is stopping
}

type lease struct {
	renewed time.Time
	files   int
}

func newOpenFiles(meter Meter) *openFiles {
	return &openFiles{meter: meter, byID: map[wire.FileID]*openFile{}, byHolder: map[holder]*lease{}}
}

// reserve counts a file that is about to be opened. release must follow.
func (all *openFiles) reserve() error {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.drained != nil {
		return errStopping
	}
	all.open++
	all.meter.OpenFiles(all.open)
	return nil
}

func (all *openFiles) release() {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.open--
	all.meter.OpenFiles(all.open)
	if all.open == 0 && all.drained != nil {
		close(all.drained)
	}
}

// drain refuses further files. It returns how many are open and, if any are, what to wait for.
func (all *openFiles) drain() (open int, closed <-chan struct{}) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.drained = make(chan struct{})
	return all.open, all.drained
}

// add returns the file whose place f takes, if any.
func (all *openFiles) add(f *openFile) (earlier *openFile) {
	all.mu.Lock()
	defer all.mu.Unlock()
	earlier = all.byID[f.id]
	all.unlist(earlier)
	f.lastSound = time.Now()
	if all.byHolder[f.holder] == nil {
		all.byHolder[f.holder] = &lease{}
	}
	l := all.byHolder[f.holder]
	all.byID[f.id], l.files, l.renewed = f, l.files+1, time.Now()
	return earlier
}

func (all *openFiles) remove(f *openFile) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.unlist(f)
}

// unlist must run under the lock.
func (all *openFiles) unlist(f *openFile) {
	if f == nil || all.byID[f.id] != f {
		return
	}
	delete(all.byID, f.id)
	if all.byHolder[f.holder].files--; all.byHolder[f.holder].files == 0 {
		delete(all.byHolder, f.holder)
	}
}

// find returns nil if the file is not listed.
func (all *openFiles) find(id wire.FileID) *openFile {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.byID[id]
}

// heldBy returns a file of that holder's, and renews the lease. It compares tokens, since a failed file may outlive its caller.
func (all *openFiles) heldBy(who holder, id wire.FileID) (*openFile, error) {
	f := all.find(id)
	if f == nil || f.holder.client != who.client || subtle.ConstantTimeCompare(f.holder.caller.Proof.Secret, who.caller.Proof.Secret) != 1 {
		return nil, wire.LeaseLost.Errorf("this client no longer has the file open: it was closed, its writer was silent for too long, or the gateway was restarted")
	}
	all.renew(f.holder)
	return f, nil
}

func (all *openFiles) renew(who holder) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if l := all.byHolder[who]; l != nil {
		l.renewed = time.Now()
	}
}

// beginBlock gives a connection the block that the header names, if it has the file's token.
func (all *openFiles) beginBlock(header *blockHeader) (*openFile, error) {
	f := all.find(wire.FileID(header.Block.ID))
	if f == nil || subtle.ConstantTimeCompare(f.password, header.Token.Password) != 1 {
		return nil, errBadBlockToken
	}
	return f, f.beginBlock(header.Block.Stamp)
}

// expire gives up the files whose leases were last renewed before a time. It spares those with a connection open
// for a block: on loopback, that shows that the writer is alive.
func (all *openFiles) expire(before time.Time) {
	all.abort(errSilent, func(f *openFile) bool {
		l := all.byHolder[f.holder]
		if f.connected.Load() {
			l.renewed = time.Now()
		}
		if f.ctx.Err() == nil {
			f.lastSound = time.Now()
		}
		return l.renewed.Before(before) || f.lastSound.Before(before)
	})
}

func (all *openFiles) abortAll() { all.abort(errStopping, func(*openFile) bool { return true }) }

// abort calls chosen under the lock.
func (all *openFiles) abort(reason error, chosen func(*openFile) bool) {
	var aborts sync.WaitGroup
	defer aborts.Wait()
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, f := range all.byID {
		if chosen(f) {
			aborts.Go(func() {
				f.abort(reason)
				all.remove(f)
			})
		}
	}
}
