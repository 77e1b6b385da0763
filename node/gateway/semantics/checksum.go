package semantics

import (
	"context"
	"crypto/md5"
	"encoding/binary"
	"fmt"
	"hash"
	"io"

	"dfsctl/wire"
)

// Checksum is a file's checksum as Hadoop names and serializes it. Two are equal if both fields are.
type Checksum struct {
	Algorithm string
	Bytes     []byte
}

// MD5Checksum is what HDFS gives by default for the same content at the same block size. It reads the whole file,
// because the cluster's own CRCs cover longer chunks.
func (fs FS) MD5Checksum(ctx context.Context, path string) (Checksum, error) {
	file, err := fs.Open(ctx, path)
	if err != nil {
		return Checksum{}, err
	}
	defer file.Close()
	return md5Checksum(file, file.Status().Size, file.Status().BlockSize)
}

func md5Checksum(content io.Reader, size, blockSize int64) (Checksum, error) {
	var digests []byte
	for left := size; left > 0; left -= blockSize {
		block := NewBlockDigest()
		if _, err := io.CopyN(block, content, min(left, blockSize)); err != nil {
			return Checksum{}, err
		}
		digests = append(digests, block.Sum()...)
	}
	// Hadoop digests the whole of the buffer that it has gathered these in, which starts at 32 bytes and doubles.
	padded := 32
	for padded < len(digests) {
		padded *= 2
	}
	digest := md5.Sum(append(digests, make([]byte, padded-len(digests))...))
	crc, bytesPerCRC, crcsPerBlock := "CRC32C", uint32(BytesPerCRC), uint64(0)
	if size == 0 {
		crc, bytesPerCRC = "CRC32", 0
	} else if size > blockSize {
		crcsPerBlock = uint64(blockSize / BytesPerCRC)
	}
	header := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(nil, bytesPerCRC), crcsPerBlock)
	return Checksum{fmt.Sprintf("MD5-of-%dMD5-of-%d%s", crcsPerBlock, bytesPerCRC, crc), append(header, digest[:]...)}, nil
}

// BytesPerCRC is how many bytes each of HDFS's CRCs covers by default.
const BytesPerCRC = 512

// BlockDigest is HDFS's default checksum of one block, whose bytes are written to it: the MD5 of their CRC32Cs.
type BlockDigest struct {
	md5    hash.Hash
	crc    wire.CRC // of the filled bytes of the last chunk
	filled int
	crcs   wire.Checksums
}

// NewBlockDigest returns the digest of no bytes.
func NewBlockDigest() *BlockDigest { return &BlockDigest{md5: md5.New()} }

// Write never fails.
func (d *BlockDigest) Write(p []byte) (int, error) {
	d.crcs = d.crcs[:0]
	for rest := p; len(rest) > 0; {
		n := min(len(rest), BytesPerCRC-d.filled)
		if d.crc, d.filled, rest = d.crc.Update(rest[:n]), d.filled+n, rest[n:]; d.filled == BytesPerCRC {
			d.crcs, d.crc, d.filled = d.crcs.Add(d.crc), 0, 0
		}
	}
	d.md5.Write(d.crcs)
	return len(p), nil
}

// Sum ends the block.
func (d *BlockDigest) Sum() []byte {
	if d.filled > 0 {
		d.md5.Write(d.crcs[:0].Add(d.crc))
		d.crc, d.filled = 0, 0
	}
	return d.md5.Sum(nil)
}
