package blockstore

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"dfsctl/wire"
)

// damage is what was wrong with a replica when it was read. It becomes a verdict only under the block's lock.
type damage struct {
	text     string
	vanished bool
}

func (d *damage) Error() string { return d.text }

func damagef(format string, args ...any) error { return &damage{text: fmt.Sprintf(format, args...)} }

func isDamage(err error) bool {
	_, is := errors.AsType[*damage](err)
	return is
}

// asDamage blames the replica for a failure to read it, unless the process or the volume is at fault.
func asDamage(err error) error {
	if _, failed := errors.AsType[*failure](err); err == nil || failed || processLimit(err) || wire.KindOf(err) != wire.Failed {
		return err
	}
	if errors.Is(err, io.EOF) {
		return damagef("a file of it is cut short")
	}
	return &damage{text: err.Error()}
}

// asVanished is asDamage for opening the file that holds the bytes.
func asVanished(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return &damage{text: err.Error(), vanished: true}
	}
	return asDamage(err)
}

func readAt(r io.ReaderAt, p []byte, offset int64) error {
	if len(p) == 0 {
		return nil
	}
	if n, err := r.ReadAt(p, offset); n < len(p) {
		return asDamage(err)
	}
	return nil
}

// content is a replica's bytes and checksums, wherever they are stored.
type content struct {
	data, sums     io.ReaderAt
	dataAt, sumsAt int64
	// The stored checksum of a partial chunk can be changing, so the extent's is used instead.
	extent
}

// storedSums appends the checksums of the whole chunks from offset up to end.
func (c content) storedSums(offset, end int64, sums wire.Checksums) (wire.Checksums, error) {
	first, start := offset/wire.ChunkSize, len(sums)
	size := int(end/wire.ChunkSize-first) * wire.ChecksumSize
	sums = slices.Grow(sums, size+wire.ChecksumSize)[:start+size]
	return sums, readAt(c.sums, sums[start:], c.sumsAt+first*wire.ChecksumSize)
}

// read fills buf from the start of a chunk, and appends the checksums to sums.
func (c content) read(offset int64, buf []byte, sums wire.Checksums) (wire.Checksums, error) {
	end := offset + int64(len(buf))
	sums, err := c.storedSums(offset, end, sums)
	if err != nil {
		return nil, err
	}
	rest := int(end % wire.ChunkSize)
	if rest > 0 && end < c.length {
		whole := len(buf) - rest
		if err := c.readPartOfChunk(end-int64(rest), buf[whole:]); err != nil {
			return nil, err
		}
		buf, sums = buf[:whole], sums.Add(wire.CRCOf(buf[whole:]))
	} else if rest > 0 {
		sums = sums.Add(c.tail)
	}
	return sums, readAt(c.data, buf, c.dataAt+offset)
}

// readPartOfChunk verifies a whole chunk, since no stored checksum covers just its start.
func (c content) readPartOfChunk(offset int64, part []byte) error {
	chunk := wire.NewBuffer(int(min(wire.ChunkSize, c.length-offset)))
	defer chunk.Release()
	_, err := c.readVerified(offset, chunk.B)
	copy(part, chunk.B)
	return err
}

func (c content) readVerified(offset int64, buf []byte) (wire.Checksums, error) {
	sums, err := c.read(offset, buf, nil)
	if err != nil {
		return nil, err
	}
	if err := sums.Verify(offset, buf); err != nil {
		return nil, &damage{text: err.Error()}
	}
	return sums, nil
}

// prefix returns the extent of the first length bytes.
func (c content) prefix(length int64) (extent, error) {
	rest := length % wire.ChunkSize
	if rest == 0 {
		return extent{length: length}, nil
	}
	part := make([]byte, rest)
	err := c.readPartOfChunk(length-rest, part)
	return extent{length, wire.CRCOf(part)}, err
}

// checksums returns those of the first length bytes.
func (c content) checksums(length int64) (wire.Checksums, error) {
	sums, err := c.storedSums(0, length, nil)
	if err != nil || length%wire.ChunkSize == 0 {
		return sums, err
	}
	last := c.extent
	if length < c.length {
		last, err = c.prefix(length)
	}
	return sums.Add(last.tail), err
}

// verify reads every byte, and returns the CRC of the first length. It calls pace, if not nil, before each read.
func (c content) verify(length int64, pace func(bytes int) error) (crc wire.CRC, err error) {
	buffer := wire.NewBuffer(int(min(c.length, wire.MaxPacketBytes)))
	defer buffer.Release()
	for offset := int64(0); offset < c.length; offset += wire.MaxPacketBytes {
		window := buffer.B[:min(c.length-offset, wire.MaxPacketBytes)]
		if pace != nil {
			if err := pace(len(window)); err != nil {
				return 0, err
			}
		}
		if _, err := c.readVerified(offset, window); err != nil {
			return 0, err
		}
		crc = crc.Update(window[:min(max(length-offset, 0), int64(len(window)))])
	}
	return crc, nil
}
