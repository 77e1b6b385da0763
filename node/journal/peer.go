package journal

import (
	"context"
	"errors"
	"maps"
	"sync/atomic"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
	"dfsctl/wire/wait"
)

const (
	// maxQueuedMessages is where messages to a slow peer begin to be lost, which Raft allows.
	maxQueuedMessages = 4096
	redialDelay       = 100 * time.Millisecond
	// peerTimeout is how long a peer may take to greet, to read or to answer, before its connection is given up.
	peerTimeout = 5 * time.Second
)

// peer is another member, and the stream that carries our messages to it.
type peer struct {
	wire.Member
	outbox chan *pb.Message
	// dialNow and watchNow are signalled when it connects to us, which shows that it is back.
	dialNow, watchNow chan struct{}
	alive             context.Context
	stop              context.CancelFunc
	link              atomic.Pointer[rpc.Link]
	report            atomic.Pointer[report]
}

func (j *Journal[R]) peer(id wire.MemberID) *peer { return (*j.peers.Load())[id] }

// connect makes the peers match the members. What a member says of itself counts for more than the
// log does: it may have moved, or have joined and taken the lead while this one was away. It runs under mu.
func (j *Journal[R]) connect() {
	wanted := map[wire.MemberID]wire.Member{}
	for _, member := range j.configured.Members {
		if member.Joined() && member.ID != j.self.ID {
			wanted[member.ID] = member
		}
	}
	maps.DeleteFunc(j.greeted, func(id wire.MemberID, _ wire.Member) bool { return j.configured.removed(id) })
	maps.Copy(wanted, j.greeted)
	peers := map[wire.MemberID]*peer{}
	for id, p := range *j.peers.Load() {
		if wanted[id].Endpoint() == p.Endpoint() {
			peers[id] = p
		} else {
			p.stop()
		}
	}
	for id, member := range wanted {
		if peers[id] == nil {
			p := &peer{
				Member: member, outbox: make(chan *pb.Message, maxQueuedMessages),
				dialNow: make(chan struct{}, 1), watchNow: make(chan struct{}, 1),
			}
			p.alive, p.stop = context.WithCancel(j.alive)
			p.report.Store(&report{err: errNotAsked, at: time.Now()})
			peers[id] = p
			j.spawn(func() error { return j.runSender(p) })
			j.spawn(func() error { return j.watch(p) })
		}
	}
	j.peers.Store(&peers)
}

// send never blocks. It runs under mu.
func (j *Journal[R]) send(message *pb.Message) {
	switch p := j.peer(wire.MemberID(message.GetTo())); {
	case p == nil, j.diverged.Load():
	case message.GetType() == pb.MsgSnap:
		j.spawn(func() error { return j.offerImage(p, message) })
	default:
		select {
		case p.outbox <- message:
		default:
		}
	}
}

// runSender keeps a stream open to p. It fails only if p says that this member was removed.
func (j *Journal[R]) runSender(p *peer) error {
	for lastKind := wire.Kind(""); p.alive.Err() == nil; {
		link, reply, err := j.greet(p.alive, p.Member)
		if reply.Removed {
			return j.removal()
		}
		began := time.Now()
		if err == nil {
			lastKind = ""
			p.pump(link, j.outline)
		} else if kind := wire.KindOf(err); kind != lastKind && p.alive.Err() == nil {
			lastKind = kind
			j.log.Warn("cannot reach a member", "member", p.Name, "error", err)
		}
		for len(p.outbox) > 0 {
			<-p.outbox
		}
		_ = j.withRaft(func() { // a halt ends p.alive too
			if j.raft.ReportUnreachable(uint64(p.ID)); err != nil {
				j.suspect(p.ID)
			}
		})
		select {
		case <-p.alive.Done():
		case <-p.dialNow:
		case <-time.After(redialDelay - time.Since(began)):
		}
	}
	return nil
}

func (j *Journal[R]) greeting(to wire.MemberID) wire.Greeting {
	return wire.Greeting{Cluster: j.dir.cluster, Group: j.members.Load().Group, From: j.self.ID, To: to, Address: j.self.Address}
}

func (j *Journal[R]) greet(ctx context.Context, to wire.Member) (link *rpc.Link, reply wire.GreetingReply, err error) {
	ctx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	if link, err = j.pool.NewStream(ctx, to.Endpoint()); err != nil {
		return nil, reply, err
	}
	defer context.AfterFunc(ctx, link.Close)()
	if err = link.Send(new(j.greeting(to.ID)), nil); err == nil {
		_, err = link.Receive(&reply)
	}
	if err == nil && reply.Error != nil {
		err = reply.Error
	}
	if err != nil {
		link.Close()
	}
	return link, reply, err
}

// pump sends messages until the link ends. Those that wait share a frame. A leader's entries go with
// the outline of its log, until the peer has had the final one.
func (p *peer) pump(link *rpc.Link, outline func() wire.LeaderLog) {
	p.link.Store(link)
	defer context.AfterFunc(p.alive, link.Close)()
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		_, _ = link.Receive(&wire.Empty{}) // nothing more comes this way
	}()
	defer func() {
		link.Close()
		<-closed
	}()
	var frame, encoded []byte
	for outlined := wire.Term(0); ; {
		var header wire.LeaderLog
		var leading wire.Term
		select {
		case <-closed:
			return
		case message := <-p.outbox:
			for frame = frame[:0]; ; message = <-p.outbox {
				if message.GetType() == pb.MsgApp {
					leading = wire.Term(message.GetTerm())
				}
				encoded, _ = proto.MarshalOptions{}.MarshalAppend(encoded[:0], message) // no field is required
				if frame = wire.AppendBytes(frame, encoded); len(frame) >= maxMessageBytes || len(p.outbox) == 0 {
					break
				}
			}
		}
		if leading > outlined && link.PeerBuild().Level >= wire.Level2 {
			if header = outline(); final(header, leading) {
				outlined = leading
			}
		}
		link.SetWriteDeadline(time.Now().Add(peerTimeout))
		if link.Send(&header, frame) != nil {
			return
		}
	}
}

// offerImage has p fetch the image that Raft wants it to have. Raft sends p nothing until it is told the result.
func (j *Journal[R]) offerImage(p *peer, message *pb.Message) error {
	request := wire.InstallImageRequest{
		Greeting: j.greeting(p.ID), Term: wire.Term(message.GetTerm()), TxID: wire.TxID(message.GetSnapshot().GetMetadata().GetIndex()),
	}
	if link := p.link.Load(); link != nil && link.PeerBuild().Level >= wire.Level2 {
		request.LeaderLog = j.outline()
	}
	j.log.Info("sending an image to a member that is far behind", "member", p.Name, "txid", request.TxID)
	_, err := call(p.alive, j.pool, p.Endpoint(), wire.InstallImage, time.Hour, &request)
	result := raft.SnapshotFinish
	if err != nil {
		if result = raft.SnapshotFailure; !errors.Is(err, context.Canceled) {
			j.log.Warn("a member did not take the image", "member", p.Name, "error", err)
		}
		if errors.Is(err, wire.Corrupt) && j.self.Role != wire.RoleJournalNode && !j.dir.hasSoundImage(j.Status().Checkpoint) {
			_, _ = j.Checkpoint(p.alive) // a failure shows in the status
		}
		wait.Sleep(p.alive, firstRetryDelay)
	}
	return j.withRaft(func() { j.raft.ReportSnapshot(uint64(p.ID), result) })
}

func call[Request, Reply any](ctx context.Context, pool *rpc.Pool, to wire.Endpoint, op wire.Op[Request, Reply], timeout time.Duration,
	request *Request,
) (reply Reply, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn, err := pool.Conn(ctx, to)
	if err != nil {
		return reply, err
	}
	return rpc.Invoke(ctx, conn, op, request)
}
