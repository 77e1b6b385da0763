package client

import (
	"cmp"
	"context"
	"io"

	"dfsctl/wire"
)

// CreateOptions describe a new file. Missing parents are made unless NoParents is set.
type CreateOptions struct {
	// Attributes that are zero take their defaults.
	wire.Attributes
	BlockSize int64
	// Overwrite replaces a file of that name, which goes to the trash unless SkipTrash is set.
	Overwrite bool
	SkipTrash bool
	// SizeHint is the expected size, so that nearly full DataNodes can take the file. It may be wrong.
	SizeHint int64
	// Prefer are DataNodes that get the replicas, as far as they are fit and each block still spans its racks.
	Prefer []wire.NodeName
	// A replacement keeps the old file's owner and group unless Attributes name others. Unless ExactMode is set, it keeps
	// its ACL and has no more of its mode than the old one had, and a default ACL limits the mode of a new file.
	// At format level 1 a replacement keeps nothing, and NoParents does nothing.
	ExactMode, NoParents bool
	// Masked takes the mode as open(2) does: a new file loses the umask, unless its directory has a default ACL.
	// No mode means wire.FullFileMode, masked.
	Masked bool
	// Umask, if set, stands in for the client's.
	Umask wire.Umask
	// If is a condition on the file that is replaced. Put checks it when the new file gets its name.
	If *wire.Condition
	// Provisional has Create take a free name, and remove the file again unless the writer is closed. It needs format level 2.
	Provisional bool
	// Object, if set, has Put store an object.
	Object *ObjectOptions
}

func (c *Client) createRequest(path string, options *CreateOptions) (*wire.CreateRequest, error) {
	request := &wire.CreateRequest{
		Path: path, Attributes: options.Attributes, BlockSize: cmp.Or(options.BlockSize, c.config.BlockSize),
		Overwrite: options.Overwrite, SkipTrash: options.SkipTrash, If: options.If,
		ExactMode: options.ExactMode, NoParents: options.NoParents, Masked: options.Masked, Umask: cmp.Or(options.Umask, c.config.Umask),
	}
	options.Object.apply(request)
	request.Replication = cmp.Or(options.Replication, c.config.Replication)
	return request, at(path, cmp.Or(wire.CheckPath(path), checkLayout(request.BlockSize, request.Replication)))
}

// Put stores all of source at path, and returns its size. The file gets its name, and replaces any
// old one, only when it is complete and durable.
func (c *Client) Put(ctx context.Context, path string, source io.Reader, options CreateOptions) (int64, error) {
	request, err := c.createRequest(path, &options)
	if err != nil {
		return 0, err
	}
	head := packetBuffer{buffer: wire.NewBuffer(headSize(options.SizeHint))}
	defer head.discard()
	for err == nil && !head.full() {
		if ctx.Err() != nil {
			return 0, at(path, interrupted(ctx))
		}
		var n int
		n, err = source.Read(head.space())
		if head.filled += n; head.full() && max(int64(head.filled), options.SizeHint) <= wire.MaxPackedBlock {
			head.grow(wire.MaxPackedBlock + 1)
		}
	}
	size, ended := int64(head.filled), err == io.EOF //nolint:errorlint // only io.EOF itself is a clean end
	switch {
	case err != nil && !ended:
	case ended && c.packs(ctx, size):
		request.Digests = options.Object.digests()
		data := head.take()
		defer data.Release()
		err = c.putSmall(ctx, request, options.Prefer, data)
	default:
		size, err = c.upload(ctx, request, &options, &head, source, ended)
	}
	if err != nil {
		return 0, at(path, err)
	}
	return size, nil
}

// headSize is how much Put first reads, to see whether the file is small. It is a byte more than is expected, to meet the end.
func headSize(expected int64) int {
	if expected < shortPacket || expected > wire.MaxPackedBlock {
		return shortPacket
	}
	return int(expected) + 1
}

// packs reports whether a block of that size needs no pipeline. If the level cannot be had, the pipeline meets the same trouble.
func (c *Client) packs(ctx context.Context, size int64) (packs bool) {
	if size <= wire.MaxSmallBlock {
		return true
	}
	_ = c.inSession(ctx, func(s *session) error {
		packs = size <= s.packLimit()
		return nil
	})
	return packs
}

func (s *session) packLimit() int64 { return wire.Level(s.level.Load()).PackLimit() }

// putSmall makes a file in one log entry.
func (c *Client) putSmall(ctx context.Context, request *wire.CreateRequest, prefer []wire.NodeName, data *wire.Buffer) error {
	asked := request.Replication
	return c.inSession(ctx, func(s *session) error {
		create := func(block *wire.StoredBlock) error {
			request.Block = block
			_, err := change(ctx, s, wire.Create, request, visible)
			return err
		}
		if len(data.B) == 0 {
			return create(nil)
		}
		hint := placementHint{request.Path, cmp.Or(asked, s.policy.Load().Replication), asked == 0, prefer}
		slot, err := s.takeSlot(ctx, hint)
		if err != nil {
			return err
		}
		defer slot.from.settle(1)
		// The slot may be older than the directory's rule, so the NameNode decides. But it would refuse a lone copy if it chose more.
		if request.Replication = asked; cmp.Or(slot.Replication, hint.replication) == 1 {
			request.Replication = 1
		}
		return s.storeInSlot(ctx, slot, data, hint, create)
	})
}

// upload writes head and, unless source has ended, the rest of it to a file that has no name until the end.
func (c *Client) upload(ctx context.Context, request *wire.CreateRequest, options *CreateOptions, head *packetBuffer, source io.Reader, ended bool) (int64, error) {
	request.Kind = wire.CreateUpload
	w, err := openWriter(ctx, c, wire.Create, request, request.Path, uploading)
	if err != nil {
		return 0, err
	}
	w.sizeHint, w.lease.hint.prefer = options.SizeHint, options.Prefer
	w.pending, *head = *head, packetBuffer{}
	if !ended {
		if _, err := w.ReadFrom(source); err != nil {
			return 0, err
		}
	}
	w.lease.digests.Store(options.Object.digests())
	err = w.Close()
	return w.sent, err
}

// Create makes an empty file, visible at once, and opens it for writing.
func (c *Client) Create(ctx context.Context, path string, options CreateOptions) (*Writer, error) {
	request, err := c.createRequest(path, &options)
	if err != nil {
		return nil, err
	}
	request.Kind, request.Provisional = wire.CreateStream, options.Provisional
	w, err := openWriter(ctx, c, wire.Create, request, path, streaming)
	if err == nil {
		w.sizeHint, w.lease.hint.prefer = options.SizeHint, options.Prefer
		if options.Provisional {
			w.lease.mode = uploading
		}
	}
	return w, err
}

// Append opens an existing file for writing at its end.
func (c *Client) Append(ctx context.Context, path string) (*Writer, error) {
	return c.AppendWith(ctx, path, AppendOptions{})
}

// AppendOptions are those of AppendWith.
type AppendOptions struct {
	// Atomic takes back all that was appended, synced or not, unless the writer is closed. It does nothing at format level 1.
	Atomic bool
	If     *wire.Condition
	// TakeOver opens only a provisional file that is still empty, which it takes from another client of the same user.
	TakeOver bool
}

// AppendWith is Append with options.
func (c *Client) AppendWith(ctx context.Context, path string, options AppendOptions) (*Writer, error) {
	if err := wire.CheckPath(path); err != nil {
		return nil, err
	}
	request := &wire.AppendRequest{Path: path, Atomic: options.Atomic, If: options.If, TakeOver: options.TakeOver}
	w, err := openWriter(ctx, c, wire.Append, request, path, appending)
	if err == nil && (request.Atomic || request.TakeOver) { // the session clears Atomic at level 1
		w.lease.mode = uploading
	}
	return w, err
}
