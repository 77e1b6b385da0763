package hadoop

import (
	"context"
	"time"

	"dfsctl/node/gateway/semantics"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// Of the flags of a create. Hadoop turns one that asks to append into an append itself.
const (
	createFlag    = 1
	overwriteFlag = 2
)

type createRequest struct {
	Path        path        `pb:"1"`
	Masked      permission  `pb:"2"`
	Client      string      `pb:"3"`
	Flags       uint32      `pb:"4"`
	Parents     bool        `pb:"5"`
	Replication int         `pb:"6"`
	BlockSize   int64       `pb:"7"`
	Unmasked    *permission `pb:"9"`
}

// create asks the NameNode nothing more for its reply, of which clients use only the ID, replication and block size.
func (s *session) create(r *createRequest) (reply just[fileStatus], err error) {
	if r.Flags&createFlag == 0 { // it may only replace a file
		if _, err := s.fs().Stat(s.ctx, string(r.Path)); err != nil {
			return reply, err
		}
	}
	options := semantics.CreateOptions{
		Mode: semantics.NewMode{Masked: r.Masked.mode(), Unmasked: r.Unmasked.mode()}, Replication: s.fs().AskedReplication(s.ctx, r.Replication), BlockSize: r.BlockSize,
		Overwrite: r.Flags&overwriteFlag != 0, NoParents: !r.Parents,
	}
	file, err := s.openForWriting(r.Client, func(ctx context.Context) (*client.Writer, error) { return s.fs().Create(ctx, string(r.Path), options) })
	now := wire.TimeOf(time.Now())
	return justOf(fileStatus{
		Type: plainType, Permission: r.Masked, Owner: s.caller.User, Modified: now, Accessed: now,
		ID: file.ID, Replication: file.Replication, BlockSize: file.BlockSize,
	}, err)
}

type appendRequest struct {
	Path   path   `pb:"1"`
	Client string `pb:"2"`
}

// appendReply has no last block, so the caller starts a new one. The gateway's writer may still fill the old one.
type appendReply struct {
	Status fileStatus `pb:"2"`
}

func (s *session) append(r *appendRequest) (reply appendReply, err error) {
	status, err := s.fs().Stat(s.ctx, string(r.Path))
	if err != nil {
		return reply, err
	}
	if earlier := s.files.find(status.ID); earlier != nil {
		if err := s.succeed(earlier, string(r.Path)); err != nil {
			return reply, err
		}
	}
	file, err := s.openForWriting(r.Client, func(ctx context.Context) (*client.Writer, error) { return s.fs().Append(ctx, string(r.Path)) })
	status.ID, status.Size, status.Replication, status.BlockSize = file.ID, file.Size, file.Replication, file.BlockSize
	return appendReply{describe(&status, "")}, err
}

// succeed ends a file's earlier writer, if that has failed or lost its lease. The NameNode knows a writer by its session,
// which one token's writers share here, so it would take the earlier one for the next.
func (s *session) succeed(earlier *openFile, path string) error {
	if earlier.err() == nil {
		// Ask anew, and not of a snapshot: both that and a status from before the writer began have the file closed.
		resolved, err := s.caller.Resolve(s.ctx, path)
		if _, _, inSnapshot := wire.CutSnapshot(resolved); err != nil || inSnapshot {
			return err // the NameNode refuses a snapshot
		}
		if status, err := s.fs().Stat(client.NoFollow(s.ctx), resolved); err != nil {
			return err
		} else if status.Open || status.ID != earlier.id {
			return wire.Busy.Errorf("it is open for writing by %s", earlier.holder.caller.User).At(path)
		}
	}
	earlier.abort(errRecovered)
	return nil
}

func (s *session) held(client string, id wire.FileID) (*openFile, error) {
	return s.files.heldBy(holder{s.caller, client}, id)
}

// check fails unless the client has the file open, and can go on writing.
func (s *session) check(client string, id wire.FileID) error {
	f, err := s.held(client, id)
	if err != nil {
		return err
	}
	return f.err()
}

// blockOf is a pipeline that has only the gateway. It is listed twice for the sake of failures, since an acknowledgement
// has no room for a reason. With one entry, Hadoop gives up and blames the node. With two, it tries to go on with
// the other, and the calls that it makes for that fail with the reason.
func (s *session) blockOf(f *openFile, block extendedBlock, offset int64) just[locatedBlock] {
	b := locatedBlock{Block: block, Offset: offset, Token: token{Identifier: []byte(own), Password: f.password, Kind: blockTokenKind}}
	s.addNode(&b, own, s.ip, "")
	s.addNode(&b, own, s.ip, "")
	return just[locatedBlock]{b}
}

type addBlockRequest struct {
	Client string      `pb:"2"`
	File   wire.FileID `pb:"5"`
}

func (s *session) addBlock(r *addBlockRequest) (reply just[locatedBlock], err error) {
	f, err := s.held(r.Client, r.File)
	if err != nil {
		return reply, err
	}
	number, offset, err := f.nextBlock()
	return s.blockOf(f, extendedBlock{Pool: own, ID: wire.BlockID(f.id), Stamp: number}, offset), err
}

type abandonRequest struct {
	Block  extendedBlock `pb:"1"`
	Client string        `pb:"3"`
}

// abandonBlock has nothing to undo: a block that has no bytes is given out again, and bytes that were acknowledged stay.
func (s *session) abandonBlock(r *abandonRequest) error {
	return s.check(r.Client, wire.FileID(r.Block.ID))
}

type additionalRequest struct {
	Block  extendedBlock `pb:"2"`
	Client string        `pb:"6"`
}

// getAdditionalDatanode is called only after a failure, and tells its reason.
func (s *session) getAdditionalDatanode(r *additionalRequest) error {
	if err := s.check(r.Client, wire.FileID(r.Block.ID)); err != nil {
		return err
	}
	return wire.Failed.Errorf("the gateway is the only node of the pipeline")
}

type updateRequest struct {
	Block  extendedBlock `pb:"1"`
	Client string        `pb:"2"`
}

// updateBlockForPipeline tells the reason of a failure. Some clients also call it after each sound block.
func (s *session) updateBlockForPipeline(r *updateRequest) (reply just[locatedBlock], err error) {
	f, err := s.held(r.Client, wire.FileID(r.Block.ID))
	if err != nil {
		return reply, err
	}
	return s.blockOf(f, r.Block, 0), f.err()
}

type fsyncRequest struct {
	Client string      `pb:"2"`
	File   wire.FileID `pb:"4"`
}

// fsync has nothing to add to the acknowledgements of the packets.
func (s *session) fsync(r *fsyncRequest) error { return s.check(r.Client, r.File) }

type completeRequest struct {
	Client string         `pb:"2"`
	Last   *extendedBlock `pb:"3"`
	File   wire.FileID    `pb:"4"`
}

func (s *session) complete(r *completeRequest) (reply just[bool], err error) {
	f, err := s.held(r.Client, r.File)
	if err != nil {
		return reply, err
	}
	err = f.close(r.Last)
	f.abort(err)
	s.files.remove(f)
	return justOf(true, err)
}

func (s *session) renewLease(r *just[string]) error {
	s.files.renew(holder{s.caller, r.Value})
	return nil
}

func (s *session) recoverLease(r *pathRequest) (just[bool], error) {
	return justOf(true, s.fs().RecoverLease(s.ctx, string(r.Path)))
}

func (s *session) isFileClosed(r *pathRequest) (just[bool], error) {
	return justOf(s.fs().IsClosed(s.ctx, string(r.Path)))
}
