package hadoop

import (
	"bytes"
	"crypto/subtle"
	"encoding/binary"
	"io"
	"net"
	"slices"

	"dfsctl/node/gateway"
	"dfsctl/node/gateway/hadoop/protobuf"
	"dfsctl/node/gateway/semantics"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

const (
	// readPacketBytes is small enough to be checksummed and sent while it is in the processor's cache.
	readPacketBytes = 256 << 10
	// A read of up to shortRead has Hadoop's short chunks, so that few bytes are sent that nobody asked for.
	shortRead = 32 << 10
	// keptBlocks is how many blocks stay open on a connection, for a caller who reads here and there.
	keptBlocks = 16
)

type readRequest struct {
	Header operationHeader `pb:"1"`
	Offset int64           `pb:"2"`
	Length int64           `pb:"3"`
	// Checksums are sent unless this is there and false.
	Checksums *bool `pb:"4"`
}

type readInfo struct {
	Chunking chunking `pb:"1"`
	Offset   int64    `pb:"2"`
}

// blockReader serves the reads of one connection, for one caller at a time.
type blockReader struct {
	*conn
	caller *gateway.Caller
	kept   []*openBlock // oldest first
	head   []byte
}

type openBlock struct {
	*client.Reader
	token token
	block wire.Block
}

func (r *blockReader) close() {
	for len(r.kept) > 0 {
		r.drop(r.kept[0])
	}
	if r.caller != nil {
		r.gateway.Release(r.caller)
		r.caller = nil
	}
}

func (r *blockReader) drop(b *openBlock) {
	_ = b.Close() // never fails
	r.kept = slices.DeleteFunc(r.kept, func(kept *openBlock) bool { return kept == b })
}

// open returns the block that the header names, if its token allows that.
func (r *blockReader) open(header *blockHeader) (*openBlock, error) {
	for _, b := range r.kept {
		if b.block.ID == header.Block.ID && bytes.Equal(b.token.Identifier, header.Token.Identifier) &&
			subtle.ConstantTimeCompare(b.token.Password, header.Token.Password) == 1 {
			return b, r.caller.Err()
		}
	}
	granted, err := r.grants.open(header.Token)
	if err != nil {
		return nil, err
	} else if granted.Located.Block.ID != header.Block.ID {
		return nil, errBadBlockToken
	}
	if r.caller == nil || !bytes.Equal(r.caller.Proof.Secret, granted.Proof.Secret) {
		r.close()
		if r.caller, err = r.gateway.Acquire(r.ctx, granted.Proof); err != nil {
			return nil, err
		}
		r.proved()
	}
	if len(r.kept) == keptBlocks {
		r.drop(r.kept[0])
	}
	b := &openBlock{r.caller.OpenBlock(r.ctx, granted.Located), header.Token, granted.Located.Block}
	r.kept = append(r.kept, b)
	return b, r.caller.Err()
}

// read sends the whole chunks that have the bytes asked for. A short read takes one system call.
func (r *blockReader) read(request *readRequest) error {
	b, err := r.open(&request.Header.Base)
	if err != nil {
		return err
	}
	if request.Offset < 0 || request.Length < 0 || request.Length > b.block.Length-request.Offset {
		return wire.Invalid.Errorf("%v has %d bytes, so %d cannot be read at %d", b.block.ID, b.block.Length, request.Length, request.Offset)
	}
	sums := chunking{castagnoliCRC32, wire.ChunkSize}
	if request.Length <= shortRead {
		sums.Size = semantics.BytesPerCRC
	}
	if request.Checksums != nil && !*request.Checksums {
		sums.Type = noChecksum
	}
	chunk := int64(sums.Size)
	start, end := request.Offset/chunk*chunk, min((request.Offset+request.Length+chunk-1)/chunk*chunk, b.block.Length)
	var source io.Reader = io.NewSectionReader(b, start, end-start)
	if end-start > wire.MaxPacketBytes { // worth reading ahead, which takes memory until the block is closed
		defer r.drop(b)
		if _, err := b.Seek(start, io.SeekStart); err != nil {
			return err
		}
		source = b
	}
	return r.send(source, start, end, sums)
}

// send holds the reply back until it has the first bytes, so that an error until then is a proper one.
func (r *blockReader) send(source io.Reader, start, end int64, sums chunking) error {
	buffer := wire.NewBuffer(int(min(end-start, readPacketBytes)))
	defer buffer.Release()
	r.head = protobuf.AppendDelimited(r.head[:0], &transferReply{Read: &readInfo{sums, start}})
	for header := (packetHeader{Offset: start}); !header.Last; r.head = r.head[:0] {
		data := buffer.B[:min(end-header.Offset, readPacketBytes)]
		_, err := io.ReadFull(source, data)
		if ended := r.caller.Err(); ended != nil {
			err = ended
		}
		if err != nil && header.Offset > start {
			return lateError{err}
		} else if err != nil {
			return err
		}
		if len(data) > 0 {
			r.head = appendPacketStart(r.head, header, sums, data)
			header.Offset, header.Seqno = header.Offset+int64(len(data)), header.Seqno+1
		}
		before := len(r.head)
		if header.Last = header.Offset == end; header.Last {
			r.head = appendPacketStart(r.head, header, sums, nil)
		}
		r.allow(stallTimeout)
		if _, err := (&net.Buffers{r.head[:before], data, r.head[before:]}).WriteTo(r.Conn); err != nil {
			return errCut
		}
		r.meter.Moved(len(data), 0)
	}
	return nil
}

type checksumOptions struct {
	Kind         int32 `pb:"1,opt"`
	StripeLength int64 `pb:"2,opt"`
}

const compositeCRC = 2

type checksumRequest struct {
	Header  blockHeader     `pb:"1"`
	Options checksumOptions `pb:"2,opt"`
}

type blockChecksum struct {
	ChunkSize int32           `pb:"1"`
	Chunks    int64           `pb:"2"`
	Checksum  []byte          `pb:"3"`
	Type      checksumType    `pb:"4"`
	Options   checksumOptions `pb:"5,opt"`
}

// checksum is of as much of the block as the request says that it has.
func (r *blockReader) checksum(request *checksumRequest) error {
	b, err := r.open(&request.Header)
	if err != nil {
		return err
	}
	defer r.drop(b)
	length, sums := request.Header.Block.Length, chunking{castagnoliCRC32, semantics.BytesPerCRC}
	if length < 0 || length > b.block.Length || request.Options.StripeLength != 0 {
		return wire.Invalid.Errorf("%v has %d bytes and no stripes", b.block.ID, b.block.Length)
	}
	sum := blockChecksum{ChunkSize: sums.Size, Chunks: int64(sums.bytesFor(int(length)) / wire.ChecksumSize), Type: sums.Type, Options: request.Options}
	if request.Options.Kind == compositeCRC {
		var crc wire.CRC
		crc, err = b.ChecksumFirst(length)
		sum.Checksum = binary.BigEndian.AppendUint32(nil, uint32(crc))
	} else {
		digest := semantics.NewBlockDigest()
		_, err = io.CopyN(digest, b, length)
		sum.Checksum = digest.Sum()
	}
	if err != nil {
		return err
	}
	return r.reply(&transferReply{Checksum: &sum})
}
