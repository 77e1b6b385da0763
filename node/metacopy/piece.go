// Package metacopy keeps a copy of the NameNodes' metadata on DataNodes, and reads it back after a disaster.
//
// A copy is a chain of pieces. Each is signed by a NameNode, names the hash of the one before it, and is
// sealed so that only the authority's key opens it. The pieces come in batches: the first has an image and
// the edits after it, and each later one has more edits. A copy is whole at the end of any batch.
//
// The Copier runs on the active NameNode, the Holder on each DataNode, and Recover in `meta restore`.
// docs/internals/formats.md describes the bytes.
package metacopy

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"strings"

	"dfsctl/wire"
)

const (
	// pieceBytes is about how much of an image, or of the edits, goes into one piece.
	pieceBytes     = 1 << 20
	maxSignedBytes = 64 << 10
	lengthBytes    = 4
)

// Position is a point in a cluster's history.
type Position struct {
	Epoch uint64    `msgpack:"epoch"`
	Mark  wire.Mark `msgpack:"mark"`
}

// Compare ranks positions by epoch, and then by transaction.
func (p Position) Compare(other Position) int {
	return cmp.Or(cmp.Compare(p.Epoch, other.Epoch), cmp.Compare(p.Mark.TxID, other.Mark.TxID))
}

// CoveredBy reports whether a history has passed through p, or has begun a later epoch.
func (p Position) CoveredBy(epoch uint64, knows func(wire.Mark) bool) bool {
	return p.Epoch < epoch || p.Epoch == epoch && knows(p.Mark)
}

// kind says what a piece's body holds.
type kind string

const (
	kindImage       kind = "image"
	kindRevocations kind = "revocations"
	kindEdits       kind = "edits"
)

// signer names a NameNode's certificate.
type signer struct {
	Name   string      `msgpack:"name"`
	Serial wire.Serial `msgpack:"serial"`
}

// Header is the part of a piece that anyone can read. That of a copy's last piece is its head.
type Header struct {
	Cluster wire.ClusterID `msgpack:"cluster"`
	// Authority is the SHA-256 of the public key to which the body is sealed.
	Authority []byte `msgpack:"authority"`
	// Copy is random, and the same in all pieces of a chain. Image is the transaction of its image.
	Copy  string    `msgpack:"copy"`
	Image wire.TxID `msgpack:"image"`
	// Offset is where the piece begins in the copy, and Previous the SHA-256 of the signed header before it.
	Offset   int64  `msgpack:"offset"`
	Previous []byte `msgpack:"previous"`
	Kind     kind   `msgpack:"kind"`
	Size     int64  `msgpack:"size"`
	Digest   []byte `msgpack:"digest"`
	// Signers have signed this piece or an earlier one.
	Signers []signer  `msgpack:"signers"`
	Time    wire.Time `msgpack:"time"`
	// Whole is set in the last piece of a batch, and says how far the copy then goes.
	Whole *Position `msgpack:"whole"`
}

// envelope is a header as it is stored and sent.
type envelope struct {
	Header      []byte `msgpack:"header"`
	Certificate []byte `msgpack:"certificate"`
	Signature   []byte `msgpack:"signature"`
}

// signed is a header that has been read. Its signature may not have been checked.
type signed struct {
	Header
	envelope envelope
	raw      []byte
}

func parseSigned(raw []byte) (*signed, error) {
	s := &signed{raw: bytes.Clone(raw)}
	err := wire.UnmarshalStrict(s.raw, &s.envelope)
	if err == nil {
		err = wire.UnmarshalStrict(s.envelope.Header, &s.Header)
	}
	// The copy's ID becomes part of a file's name.
	badID := s.Copy == "" || len(s.Copy) > 64 || strings.Trim(s.Copy, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567") != ""
	if err != nil || badID || s.Size < 0 || s.Size > wire.MaxPayloadBytes || s.Offset < 0 {
		return nil, wire.Corrupt.Errorf("a piece's header cannot be read")
	}
	return s, nil
}

func parseHead(raw []byte) (*signed, error) {
	head, err := parseSigned(raw)
	if err == nil && head.Whole == nil {
		return nil, wire.Corrupt.Errorf("it ends in the middle of a batch")
	}
	return head, err
}

// end is where the next piece begins.
func (s *signed) end() int64 { return s.Offset + lengthBytes + int64(len(s.raw)) + s.Size }

// through is the last transaction of the copy that has this head. An image may end in entries that are no edits.
func (s *signed) through() wire.TxID { return max(s.Image, s.Whole.Mark.TxID) }

// follows reports whether s comes right after previous, or is a first piece if that is nil.
func (s *signed) follows(previous *signed) bool {
	if previous == nil {
		return s.Offset == 0
	}
	return s.Copy == previous.Copy && bytes.Equal(s.Authority, previous.Authority) && s.Offset == previous.end() && bytes.Equal(s.Previous, digest(previous.raw))
}

func digest(data []byte) []byte {
	sum := sha256.Sum256(data)
	return sum[:]
}

func encodePiece(s *signed, body []byte) []byte {
	piece := binary.BigEndian.AppendUint32(make([]byte, 0, s.end()-s.Offset), uint32(len(s.raw)))
	return append(append(piece, s.raw...), body...)
}

// readPiece returns a piece whose body matches its header.
func readPiece(r io.Reader) (*signed, []byte, error) {
	length, err := readExactly(r, lengthBytes)
	if err != nil {
		return nil, nil, err
	}
	size := binary.BigEndian.Uint32(length)
	if size > maxSignedBytes {
		return nil, nil, wire.Corrupt.Errorf("a piece's header cannot be read")
	}
	raw, err := readExactly(r, int64(size))
	if err != nil {
		return nil, nil, err
	}
	s, err := parseSigned(raw)
	if err != nil {
		return nil, nil, err
	}
	body, err := readExactly(r, s.Size)
	if err == nil && !bytes.Equal(digest(body), s.Digest) {
		err = wire.Corrupt.Errorf("the piece at byte %d was altered", s.Offset)
	}
	return s, body, err
}

func readExactly(r io.Reader, size int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, size))
	if err == nil && int64(len(data)) < size {
		err = wire.Corrupt.Errorf("it is cut short")
	}
	return data, err
}

// walk gives visit each piece of a copy, and fails unless they form one chain that ends in head.
func walk(r io.Reader, head *signed, visit func(*signed, []byte) error) error {
	for previous := (*signed)(nil); previous == nil || !bytes.Equal(previous.raw, head.raw); {
		s, body, err := readPiece(r)
		if err != nil {
			return err
		}
		if !s.follows(previous) || s.Copy != head.Copy || s.end() > head.end() {
			return wire.Corrupt.Errorf("its pieces do not form one chain")
		}
		if err := visit(s, body); err != nil {
			return err
		}
		previous = s
	}
	return nil
}
