// Package journal keeps a state machine durable: a Raft log of edits in segment files, and images
// that let old edits go. docs/internals/formats.md describes the files.
//
// Goroutines share the work. The appender turns waiting proposals into one write and one sync.
// The applier feeds committed entries to the state machine. The checkpointer writes and fetches
// images. The ticker is Raft's clock. On a leader, one goroutine hands over and another promotes members.
// Each peer has one that talks to it, one that listens and one that watches its status. Whichever
// has news for Raft calls withRaft, which queues the work that follows from it for the others.
package journal

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"golang.org/x/sync/semaphore"

	"dfsctl/node/disk"
	"dfsctl/wire"
	"dfsctl/wire/gate"
	"dfsctl/wire/rpc"
)

// Entry is one edit. Raft's own entries, such as the first of each term, have nil Data.
type Entry struct {
	TxID wire.TxID
	Term wire.Term
	Data []byte
}

func entryOf(entry *pb.Entry) Entry {
	e := Entry{TxID: wire.TxID(entry.GetIndex()), Term: wire.Term(entry.GetTerm())}
	if entry.GetType() == pb.EntryNormal {
		e.Data = entry.Data
	}
	return e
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
	// Restore replaces the state with what Freeze wrote after the entry txid: in Open, and again
	// whenever this member has fallen too far behind.
	Restore(txid wire.TxID, r io.Reader) error
}

// Config says which directory to open, and as which node.
type Config struct {
	Disk disk.FS
	Dir  string
	// Credentials give the node its name and its role.
	Credentials *wire.Credentials
	// Address is where the others reach it. Without one, it is where the log says.
	Address string
	// NameNodes are the addresses at which it asks to join, and looks for members that have moved.
	NameNodes []string
	// Dial is nil for TCP.
	Dial wire.DialFunc
	Log  *slog.Logger
	// Notify, if set, is told what a leader does unasked.
	Notify func(severity wire.Severity, code wire.Code, message string)
	// Synced, if set, is told how long each sync of the edits took.
	Synced func(took time.Duration)
}

func (c Config) name() wire.NodeName { return wire.NodeName(c.Credentials.Identity.Name) }

func (c Config) logger() *slog.Logger { return cmp.Or(c.Log, slog.New(slog.DiscardHandler)) }

// Status is a journal's state at one moment.
type Status struct {
	// Leading means that this member is the leader and has applied the entries of all earlier terms.
	Leading bool
	Term    wire.Term
	Applied wire.TxID
	// Checkpoint is the last transaction of the newest sound image.
	Checkpoint wire.TxID
	// CheckpointError is why a checkpoint is owed: the last one failed, or its image was found damaged.
	CheckpointError error
}

// Journal is one member of a Raft group. It is safe for concurrent use.
type Journal[R any] struct {
	// Describe, if it is set before Serve, adds to the status that callers are told.
	Describe func(*wire.MemberStatus)
	// AdmitBackup, if it is set before Serve, may refuse an image to a caller that is no member.
	AdmitBackup func(*wire.Identity) error

	config Config
	dir    directory
	lock   io.Closer
	log    *slog.Logger
	self   wire.Member // its Voter is not kept up
	edits  *editLog
	pool   *rpc.Pool

	// alive ends, with the cause, when the journal stops or fails.
	alive   context.Context
	fail    context.CancelCauseFunc
	workers sync.WaitGroup

	proposals   chan *proposal[R]
	imageJobs   chan func(context.Context)
	appends     *queue[*pb.Message]
	applies     *queue[applyJob[R]]
	noting      *semaphore.Weighted // held by logNote
	changed     chan struct{}
	stopped     chan struct{}
	levelRaised chan struct{}
	pins        pins
	retry       backoff // the checkpointer's

	role        atomic.Pointer[role]
	members     atomic.Pointer[membership] // as applied
	peers       atomic.Pointer[map[wire.MemberID]*peer]
	applied     atomic.Uint64
	progress    atomic.Pointer[chan struct{}] // closed when applied rises; nil while nobody waits
	shared      atomic.Uint64                 // the last entry that another member may know to be committed
	lastNote    atomic.Uint64                 // the last one that took effect
	installing  atomic.Uint64                 // the last image that Raft accepted
	checkpoints atomic.Pointer[checkpointState]
	retention   atomic.Pointer[Retention]
	mark        atomic.Pointer[mark]
	unfit       atomic.Pointer[string]
	stopping    atomic.Bool
	diverged    atomic.Bool // the leader lacks edits that this member knows to be committed
	level       atomic.Uint32

	confirmedTerm atomic.Uint64 // see MemberStatus

	machineMu gate.Mutex // held across Apply, Freeze and Restore
	machine   StateMachine[R]

	mu            sync.Mutex // guards the rest; taken by withRaft
	raft          *raft.RawNode
	lastIndex     uint64 // of the last entry that Raft has asked to store
	appliedTerm   uint64
	commitAtStart uint64
	pending       []*proposal[R] // in the log and not yet committed, oldest first
	reads         readRounds
	election      election
	configured    *membership                   // as Raft has it
	greeted       map[wire.MemberID]wire.Member // as they have introduced themselves
	incoming      imageHeader                   // of the image last offered to Raft
}

// Open locks the directory and restores machine from its newest sound image. Only Run releases
// the directory: to give up before running, call Run with a context that has ended.
func Open[R any](config Config, machine StateMachine[R]) (*Journal[R], error) {
	dir, id, lock, err := openDirectory(config)
	if err != nil {
		return nil, err
	}
	j := &Journal[R]{
		config: config, dir: dir, lock: lock, log: config.logger(), machine: machine,
		proposals:   make(chan *proposal[R], maxWaitingProposals),
		imageJobs:   make(chan func(context.Context)),
		appends:     newQueue[*pb.Message](),
		applies:     newQueue[applyJob[R]](),
		noting:      semaphore.NewWeighted(1),
		changed:     make(chan struct{}, 1),
		stopped:     make(chan struct{}),
		levelRaised: make(chan struct{}, 1),
		pins:        pins{read: map[wire.TxID]time.Time{}},
		election:    election{overdue: -staggerTicks},
		greeted:     map[wire.MemberID]wire.Member{},
	}
	j.peers.Store(&map[wire.MemberID]*peer{})
	j.SetUnfit("")
	level, err := disk.ReadFormat(dir.disk, dir.dir)
	if err == nil {
		err = j.load(id)
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	j.level.Store(uint32(level))
	j.edits.synced = config.Synced
	j.pool = rpc.NewPool(config.Credentials, config.Dial)
	j.alive, j.fail = context.WithCancelCause(context.Background())
	return j, nil
}

// Run replays the edits, and then serves until ctx ends or the journal fails. It returns nil in
// the first case, after handing over any lead, and releases the directory in both. Call it once.
func (j *Journal[R]) Run(ctx context.Context) error {
	for _, loop := range []func(context.Context) error{
		j.runTicker, j.runAppender, j.runApplier, j.runCheckpointer, j.runLeadershipTransfer, j.runMemberUpdater, j.runLevelWriter, j.runSearch,
	} {
		j.spawn(func() error { return loop(j.alive) })
	}
	_ = j.withRaft(j.connect) // a failure shows below
	select {
	case <-ctx.Done():
		j.transferBeforeStop()
		j.fail(errStopped)
	case <-j.alive.Done():
	}
	j.stepDown()
	j.pool.Close()
	j.workers.Wait()
	close(j.stopped)
	err := context.Cause(j.alive)
	if errors.Is(err, errStopped) {
		err = nil
	}
	return errors.Join(err, j.edits.close(), j.lock.Close())
}

// spawn runs work, whose failure is the journal's.
func (j *Journal[R]) spawn(work func() error) {
	j.workers.Go(func() {
		if err := work(); err != nil {
			j.fail(err)
		}
	})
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
		CheckpointError: checkpoints.err,
	}
}

// Changed is signalled when the Leading or the Term of Status changes. It is for one receiver.
func (j *Journal[R]) Changed() <-chan struct{} { return j.changed }
