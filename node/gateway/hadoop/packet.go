package hadoop

import (
	"bufio"
	"encoding/binary"
	"hash/crc32"
	"io"

	"dfsctl/node/gateway/hadoop/protobuf"
	"dfsctl/wire"
)

type checksumType int32

const (
	noChecksum checksumType = iota
	plainCRC32
	castagnoliCRC32
)

// chunking says which checksums travel with the bytes.
type chunking struct {
	Type checksumType `pb:"1"`
	Size int32        `pb:"2"`
}

func (c chunking) valid() bool {
	return c.Type == noChecksum || (c.Type == plainCRC32 || c.Type == castagnoliCRC32) && c.Size > 0
}

// bytesFor returns the size of the checksums of so much data.
func (c chunking) bytesFor(length int) int {
	if c.Type == noChecksum {
		return 0
	}
	return (length + int(c.Size) - 1) / int(c.Size) * wire.ChecksumSize
}

func (c chunking) of(chunk []byte) uint32 {
	if c.Type == plainCRC32 {
		return crc32.ChecksumIEEE(chunk)
	}
	return uint32(wire.CRCOf(chunk))
}

func (c chunking) append(b, data []byte) []byte {
	for c.Type != noChecksum && len(data) > 0 {
		n := min(len(data), int(c.Size))
		b, data = binary.BigEndian.AppendUint32(b, c.of(data[:n])), data[n:]
	}
	return b
}

// matches takes as many checksums as bytesFor says.
func (c chunking) matches(checksums, data []byte) bool {
	for ; len(checksums) > 0; checksums = checksums[wire.ChecksumSize:] {
		n := min(len(data), int(c.Size))
		if binary.BigEndian.Uint32(checksums) != c.of(data[:n]) {
			return false
		}
		data = data[n:]
	}
	return true
}

type packetHeader struct {
	Offset int64 `pb:"1,fixed"`
	Seqno  int64 `pb:"2,fixed"`
	Last   bool  `pb:"3"`
	Length int32 `pb:"4,fixed"`
	Sync   bool  `pb:"5,opt"`
}

const (
	// heartbeatSeqno marks a packet that only keeps the connection open.
	heartbeatSeqno = -1
	// unknownSeqno marks an acknowledgement that is about no packet.
	unknownSeqno = -2
)

// A packet begins with two lengths. The first counts itself, the checksums and the data. The second is the header's.
const (
	firstLengthBytes = 4
	lengthsBytes     = firstLengthBytes + 2
)

// appendPacketStart appends all of a packet but its data.
func appendPacketStart(b []byte, header packetHeader, sums chunking, data []byte) []byte {
	header.Length = int32(len(data))
	b = binary.BigEndian.AppendUint32(b, uint32(firstLengthBytes+sums.bytesFor(len(data))+len(data)))
	start := len(b) + 2
	b = protobuf.Append(append(b, 0, 0), &header)
	binary.BigEndian.PutUint16(b[start-2:], uint16(len(b)-start))
	return sums.append(b, data)
}

// packet is one that has arrived whole, and matches its checksums. Its buffer must be released.
type packet struct {
	packetHeader
	data   []byte
	buffer *wire.Buffer
}

func readPacket(in *bufio.Reader, sums chunking) (p packet, err error) {
	lengths, err := in.Peek(lengthsBytes)
	if err != nil {
		return p, errCut
	}
	payload, headerSize := int64(binary.BigEndian.Uint32(lengths))-firstLengthBytes, int64(binary.BigEndian.Uint16(lengths[firstLengthBytes:]))
	if payload < 0 || headerSize+payload > maxPacketBytes {
		return p, wire.Invalid.Errorf("a packet has %d bytes, and the gateway takes at most %d; lower dfs.client-write-packet-size", payload, maxPacketBytes)
	}
	p.buffer = wire.NewBuffer(int(lengthsBytes + headerSize + payload))
	if _, err = io.ReadFull(in, p.buffer.B); err != nil {
		err = errCut
	} else {
		err = p.parse(p.buffer.B[lengthsBytes:][:headerSize], p.buffer.B[lengthsBytes+headerSize:], sums)
	}
	if err != nil {
		p.buffer.Release()
		return packet{}, err
	}
	return p, nil
}

func (p *packet) parse(header, payload []byte, sums chunking) error {
	if err := protobuf.Parse(header, &p.packetHeader); err != nil {
		return malformed(err)
	}
	length := int(p.Length)
	if length < 0 || p.Offset < 0 || sums.bytesFor(length)+length != len(payload) {
		return wire.Invalid.Errorf("a packet's header does not fit its %d bytes", len(payload))
	}
	if p.data = payload[len(payload)-length:]; !sums.matches(payload[:len(payload)-length], p.data) {
		return wire.Corrupt.Errorf("the packet at offset %d of a block does not match its checksums", p.Offset)
	}
	return nil
}
