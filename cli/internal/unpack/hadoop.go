package unpack

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"
)

// maxChunk is far above the 256 KiB that Hadoop writes unless told otherwise.
const maxChunk = 32 << 20

// decodeHadoopSnappy reads blocks that each hold their decoded length and then chunks, each of
// which holds its encoded length and raw snappy.
func decodeHadoopSnappy(out io.Writer, in io.Reader) error {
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
			if size, err := s2.DecodedLen(encoded); err != nil || size > min(left, maxChunk) {
				return errors.New("a chunk states an impossible length")
			}
			if decoded, err = s2.Decode(decoded, encoded); err != nil {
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
