package metacopy

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"dfsctl/node/journal"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

const (
	callTimeout = 10 * time.Second
	// runsInPiece bounds what one piece unpacks to.
	runsInPiece = 8
)

var errNewerCopy = errors.New("it holds a copy with changes that this NameNode lacks, which is left as it is")

// shipper keeps one DataNode's copy up to date.
type shipper struct {
	*Config
	node wire.Node
	runs *runs
	// caughtUp is told that the copy has all that was committed at that time.
	caughtUp func(time.Time)

	sealer *sealer
	head   *signed // of the node's copy, if that can be continued
	// revoked is what the copy is known to list.
	revoked wire.Revocations
	// failure is why the last new copy was not finished. A large image is not sent again at once.
	failure error
	retryAt time.Time
}

func call[Request, Reply any](ctx context.Context, pool *rpc.Pool, node wire.Endpoint, op wire.Op[Request, Reply], request *Request, payload []byte) (reply Reply, returned []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	conn, err := pool.Conn(ctx, node)
	if err != nil {
		return reply, nil, err
	}
	reply, buffer, err := rpc.Exchange(ctx, conn, op, request, payload)
	defer buffer.Release()
	return reply, slices.Clone(buffer.Bytes()), err
}

// inspect asks what the node has. The head is nil unless a NameNode signed it.
func (s *shipper) inspect(ctx context.Context) (state wire.MetadataCopyState, head *signed, err error) {
	if s.sealer, err = newSealer(s.Credentials); err != nil { // the certificate may have been renewed
		return state, nil, err
	}
	if state, _, err = call(ctx, s.Pool, s.node.Endpoint(), wire.GetMetadataCopy, &wire.GetMetadataCopyRequest{}, nil); err != nil {
		return state, nil, err
	}
	if head, _ = s.sealer.head(state.Head); head != nil && !s.Source.Covers(*head.Whole) {
		return state, nil, errNewerCopy
	}
	return state, head, nil
}

// continues reports whether edits from now can be added to a copy of this history.
func continues(head *signed, now State) bool {
	// Entries that are no edits leave no mark, so only the NameNode that saw them can vouch for them.
	vouched := head.Image <= head.Whole.Mark.TxID || head.Whole.Mark.Floor == now.Mark.Floor
	return vouched && head.Cluster == now.Order.Cluster && head.Whole.Epoch == now.Epoch &&
		!slices.ContainsFunc(head.Signers, func(s signer) bool { return now.Revoked.Ends(s.Name, s.Serial) })
}

// update adds the new edits to the node's copy, and replaces the copy if it must or there is a newer image.
func (s *shipper) update(ctx context.Context) error {
	state, head, err := s.inspect(ctx)
	if err != nil {
		return err
	}
	now := s.Source.State()
	if now.Revoked.Ends(s.sealer.self.Name, s.sealer.self.Serial) {
		return errors.New("this NameNode's certificate is revoked")
	}
	if s.head = nil; head != nil && !state.Damaged && bytes.Equal(head.Authority, s.sealer.authority) && continues(head, now) {
		s.head = head
		if err := s.extend(ctx); err != nil && !errors.Is(err, journal.ErrCompacted) && head.Image >= now.Image {
			return err
		}
	}
	if s.head != nil && s.head.Image >= now.Image {
		return nil
	}
	if time.Now().Before(s.retryAt) {
		return s.failure
	}
	began := time.Now()
	if s.failure = s.replace(ctx); s.failure != nil {
		s.retryAt = time.Now().Add(min(4*time.Since(began), avoidFor))
	}
	return s.failure
}

func (s *shipper) extend(ctx context.Context) (err error) {
	began, now := time.Now(), s.Source.State()
	if now.Mark.TxID > s.head.through() {
		c, next := chain{shipper: s, last: s.head, id: s.head.Copy, image: s.head.Image}, s.head.through()+1
		if s.head = nil; !slices.Equal(now.Revoked, s.revoked) {
			err = c.putRevocations(ctx, now)
		}
		if err == nil {
			err = c.putEdits(ctx, now, next)
		}
		if err != nil {
			return err
		}
		s.head, s.revoked = c.last, now.Revoked
	}
	s.caughtUp(began)
	return nil
}

// replace sends a new copy. A large image takes a while, so the old copy gets its edits meanwhile.
func (s *shipper) replace(ctx context.Context) error {
	txid, image, err := s.Source.OpenImage()
	if err != nil {
		return err
	}
	defer image.Close()
	c := chain{shipper: s, id: rand.Text(), image: txid}
	for extended := time.Now(); ; {
		content, err := io.ReadAll(io.LimitReader(image, pieceBytes))
		if err != nil {
			return fmt.Errorf("reading the image: %w", err)
		}
		if len(content) == 0 {
			break
		}
		if err := c.put(ctx, s.Source.State(), kindImage, content, nil); err != nil {
			return err
		}
		if s.head != nil && time.Since(extended) >= interval {
			_ = s.extend(ctx) // after a failure, the new copy is the remedy
			extended = time.Now()
		}
	}
	began, now := time.Now(), s.Source.State()
	if err := c.putRevocations(ctx, now); err != nil {
		return err
	}
	if err := c.putEdits(ctx, now, txid+1); err != nil {
		return err
	}
	s.revoked = now.Revoked
	s.caughtUp(began)
	return nil
}

// drop has a former holder delete its copy.
func (s *shipper) drop(ctx context.Context) error {
	state, _, err := s.inspect(ctx)
	if err == nil {
		_, _, err = call(ctx, s.Pool, s.node.Endpoint(), wire.DropMetadataCopy, &wire.DropMetadataCopyRequest{Order: s.Source.State().Order, Head: state.Head}, nil)
	}
	return err
}

// chain adds pieces to one copy.
type chain struct {
	*shipper
	id    string
	image wire.TxID
	last  *signed
}

func (c *chain) put(ctx context.Context, now State, kind kind, content []byte, whole *Position) error {
	if !now.MayCopy {
		return errors.New("this NameNode's history is in doubt")
	}
	header := Header{Cluster: now.Order.Cluster, Copy: c.id, Image: c.image, Kind: kind, Time: wire.TimeOf(time.Now()), Whole: whole}
	last, piece, err := c.sealer.seal(c.last, header, content)
	if err == nil {
		_, _, err = call(ctx, c.Pool, c.node.Endpoint(), wire.PutMetadataCopy, &wire.PutMetadataCopyRequest{Order: now.Order}, piece)
	}
	c.last = last
	return err
}

// putRevocations lets a restore tell whose signatures count without loading the namespace.
func (c *chain) putRevocations(ctx context.Context, now State) error {
	content, err := wire.Marshal(now.Revoked)
	if err != nil {
		return err
	}
	return c.put(ctx, now, kindRevocations, content, nil)
}

// putEdits sends the edits from next up to now, and ends the batch.
func (c *chain) putEdits(ctx context.Context, now State, next wire.TxID) error {
	var frames []byte
	for count := 0; next <= now.Mark.TxID; count++ {
		if len(frames) >= pieceBytes || count == runsInPiece {
			if err := c.put(ctx, now, kindEdits, frames, nil); err != nil {
				return err
			}
			frames, count = frames[:0], 0
		}
		run, err := c.runs.from(next, now.Mark.TxID)
		if err != nil {
			return err
		}
		frames, next = append(frames, run.frame...), run.last+1
	}
	return c.put(ctx, now, kindEdits, frames, &now.Position)
}
