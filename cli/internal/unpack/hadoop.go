package unpack

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/pierrec/lz4/v4"
)

// maxChunk is far above the 256 KiB that Hadoop writes unless told otherwise.
const maxChunk = 32 << 20

// unpackChunk decodes a chunk of up to most bytes. It may reuse buffer.
type unpackChunk func(buffer, encoded []byte, most int) ([]byte, error)

func unsnappy(buffer, encoded []byte, most int) ([]byte, error) {
	if size, err := s2.DecodedLen(encoded); err != nil || size > most {
		return nil, errors.New("a chunk states an impossible length")
	}
	return s2.Decode(buffer, encoded)
}

func unlz4(buffer, encoded []byte, most int) ([]byte, error) {
	const bestRatio = 255
	most = min(most, bestRatio*len(encoded))
	buffer = slices.Grow(buffer[:0], most)[:most]
	size, err := lz4.UncompressBlock(encoded, buffer)
	return buffer[:max(size, 0)], err
}

func decodeHadoopSnappy(out io.Writer, in io.Reader) error { return decodeBlocks(out, in, unsnappy) }
func decodeHadoopLZ4(out io.Writer, in io.Reader) error    { return decodeBlocks(out, in, unlz4) }

// decodeBlocks reads blocks that each hold their decoded length and then chunks, each of which starts with its encoded length.
func decodeBlocks(out io.Writer, in io.Reader, unpack unpackChunk) error {
	var encoded, decoded []byte
	for {
		left, err := readLength(in)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for ; left > 0; left -= len(decoded) {
			if encoded, err = readChunk(in, encoded); errors.Is(err, io.EOF) {
				return io.ErrUnexpectedEOF
			} else if err != nil {
				return err
			}
			if decoded, err = unpack(decoded, encoded, min(left, maxChunk)); err != nil {
				return err
			}
			if _, err := out.Write(decoded); err != nil {
				return err
			}
		}
	}
}

func readChunk(in io.Reader, buffer []byte) ([]byte, error) {
	size, err := readLength(in)
	if err != nil {
		return nil, err
	}
	if size > maxChunk {
		return nil, fmt.Errorf("a chunk states %d bytes; the limit is %d", size, maxChunk)
	}
	buffer = slices.Grow(buffer[:0], size)[:size]
	_, err = io.ReadFull(in, buffer)
	return buffer, err
}

func readLength(in io.Reader) (int, error) {
	var length uint32
	err := binary.Read(in, binary.BigEndian, &length)
	return int(length), err
}
