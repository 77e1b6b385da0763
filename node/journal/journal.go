// Package journal keeps a state machine durable: a Raft log of edits in segment files, and images
// that let old edits go. docs/namenode-storage.md describes the files.
//
// Four goroutines share the work. The appender turns waiting proposals into one write and one
// sync. The applier feeds committed entries to the state machine. The checkpointer writes images.
// The ticker is Raft's clock. Whichever has news for Raft calls withRaft, which queues the work
// that follows from it for the others.
package journal

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"golang.org/x/sync/errgroup"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

// Entry is one edit. Raft's own entries, such as the first of each term, have nil Data.
type Entry struct {
	TxID wire.TxID
	Term wire.Term
	Data []byte
}

// StateMachine is what a journal keeps. R is the result of one entry.
type StateMachine[R any] interface {
	// Apply is given committed entries in order, a batch at a time, and must not change their Data.
	// results[i] starts as zero and goes to the proposer of entries[i]. Both slices are reused.
	// An error, such as an entry that is not understood, stops the journal.
	Apply(entries []Entry, results []R) error
	// Freeze quickly returns the state after the last Apply, to be written while Apply goes on.
	// It never runs at the same time as Apply.
	Freeze() io.WriterTo
	// Restore replaces the state with what Freeze wrote after the entry txid.
	Restore(txid wire.TxID, r io.Reader) error
}

// Member is a node of the Raft group.
type Member struct {
	// ID is its number in Raft, which Format chooses.
	ID      uint64        `msgpack:"id"`
	Name    wire.NodeName `msgpack:"name"`
	Address string        `msgpack:"address"`
}

// Config says which directory to open, and as which node.
type Config struct {
	Disk disk.FS
	Dir  string
	Name wire.NodeName
	Log  *slog.Logger
}

// Status is a journal's state at one moment.
type Status struct {
	// Leading means that this member is the leader and has applied the entries of all earlier terms.
	Leading bool
	Term    wire.Term
	Applied wire.TxID
	// Checkpoint and CheckpointTime describe the newest sound image.
	Checkpoint     wire.TxID
	CheckpointTime time.Time
	// CheckpointError is why a checkpoint is owed: the last one failed, or its image was found damaged.
	CheckpointError error
}

// Journal is one member of a Raft group. It is safe for concurrent use.
type Journal[R any] struct {
	dir     directory
	lock    io.Closer
	log     *slog.Logger
	self    uint64
	members []Member
	edits   *editLog
	// send carries a message to another member, or loses it. It must not block.
	send func(*pb.Message)

	proposals          chan *proposal[R]
	checkpointRequests chan chan<- outcome[wire.TxID]
	appends            *queue[*pb.Message]
	applies            *queue[applyJob[R]]
	changed            chan struct{}
	stopped            chan struct{}

	role        atomic.Pointer[role]
	applied     atomic.Uint64
	checkpoints atomic.Pointer[checkpointState]
	retention   atomic.Pointer[Retention]

	machineMu sync.Mutex // held across Apply and Freeze
	machine   StateMachine[R]

	mu          sync.Mutex // guards the rest; taken by withRaft
	raft        *raft.RawNode
	halted      error  // why Raft may no longer be used
	lastIndex   uint64 // of the last entry that Raft has asked to store
	appliedTerm uint64
	pending     []*proposal[R] // in the log and not yet committed, oldest first
	reads       readRounds
}

// Open locks the directory and restores machine from its newest sound image. Only Run releases
// the directory: to give up before running, call Run with a context that has ended.
func Open[R any](config Config, machine StateMachine[R]) (*Journal[R], error) {
	dir, self, lock, err := openDirectory(config)
	if err != nil {
		return nil, err
	}
	j := &Journal[R]{
		dir: dir, lock: lock, log: config.Log, self: self, machine: machine,
		send:               func(*pb.Message) {},
		proposals:          make(chan *proposal[R], maxWaitingProposals),
		checkpointRequests: make(chan chan<- outcome[wire.TxID]),
		appends:            newQueue[*pb.Message](),
		applies:            newQueue[applyJob[R]](),
		changed:            make(chan struct{}, 1),
		stopped:            make(chan struct{}),
	}
	if j.log == nil {
		j.log = slog.New(slog.DiscardHandler)
	}
	if err := j.load(); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return j, nil
}

// Run replays the edits, and then serves until ctx ends or the journal fails. It returns nil in
// the first case, and releases the directory in both. Call it once.
func (j *Journal[R]) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, loop := range []func(context.Context) error{j.runTicker, j.runAppender, j.runApplier, j.runCheckpointer} {
		group.Go(func() error { return loop(ctx) })
	}
	<-ctx.Done()
	j.halt()
	err := group.Wait()
	close(j.stopped)
	if errors.Is(err, errStopped) {
		err = nil
	}
	return errors.Join(err, j.edits.close(), j.lock.Close())
}

// Cluster returns the ID that the directory was formatted with.
func (j *Journal[R]) Cluster() wire.ClusterID { return j.dir.cluster }

// Status takes no lock.
func (j *Journal[R]) Status() Status {
	role, checkpoints := j.role.Load(), j.checkpoints.Load()
	return Status{
		Leading:         role.leading,
		Term:            role.term,
		Applied:         wire.TxID(j.applied.Load()),
		Checkpoint:      checkpoints.image.TxID,
		CheckpointTime:  checkpoints.image.Time.Std(),
		CheckpointError: checkpoints.err,
	}
}

// Changed is signalled when the Leading or the Term of Status changes. It is for one receiver.
func (j *Journal[R]) Changed() <-chan struct{} { return j.changed }
