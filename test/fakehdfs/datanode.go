package fakehdfs

import (
	"bufio"
	"encoding/binary"
	"io"
	"os"
	"slices"

	"dfsctl/wire"
)

const chunk, packet = 512, 64 << 10

// Fault is what goes wrong in the first packet of a read.
type Fault int

// The faults.
const (
	// Flip sends a wrong byte.
	Flip Fault = iota + 1
	// FlipAndBreak hangs up soon after that byte.
	FlipAndBreak
	// HangUp sends no packet.
	HangUp
	// Stall sends none either, and waits for the reader to hang up.
	Stall
)

func (s *Server) serveBlock(in *bufio.Reader, out io.Writer) {
	const versionAndOp = 3
	var r struct {
		Header struct{ BaseHeader struct{ Block block } }
		Offset int `json:",string"`
	}
	if _, _ = in.Discard(versionAndOp); !receive(in, "hdfs.OpReadBlockProto", &r) {
		return
	}
	content, err := os.ReadFile(s.root + r.Header.BaseHeader.Block.PoolID)
	if err != nil || r.Offset >= len(content) {
		return
	}
	var fault Fault
	select {
	case fault = <-s.Faults:
	default:
	}
	start := r.Offset / chunk * chunk
	_, _ = out.Write(delimited("hdfs.BlockOpResponseProto", fields{
		"status": "SUCCESS", "readOpChecksumInfo": fields{"chunkOffset": start, "checksum": fields{"type": "CHECKSUM_CRC32C", "bytesPerChecksum": chunk}},
	}))
	if fault == Stall {
		_, _ = io.Copy(io.Discard, in)
	}
	if fault >= HangUp {
		return
	}
	for data := range slices.Chunk(content[start:], packet) {
		sent := packetOf(data)
		if first := len(sent) - len(data); fault == FlipAndBreak {
			sent[first]++
			_, _ = out.Write(sent[:first+1])
			return
		} else if fault == Flip {
			sent[first]++
		}
		_, _ = out.Write(sent)
	}
	_, _ = out.Write(packetOf(nil))
}

func packetOf(data []byte) []byte {
	header := encode("hdfs.PacketHeaderProto", fields{"offsetInBlock": 0, "seqno": 0, "lastPacketInBlock": data == nil, "dataLen": len(data)})
	sent := append(binary.BigEndian.AppendUint16(make([]byte, 4), uint16(len(header))), header...)
	for part := range slices.Chunk(data, chunk) {
		sent = binary.BigEndian.AppendUint32(sent, uint32(wire.CRCOf(part)))
	}
	return append(sent, data...)
}
