package unpack

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
)

// maxBlock bounds a record, or a block of them, which is held whole. Writers end a block at about 1 MB.
const maxBlock = 256 << 20

var errLongBlock = fmt.Errorf("a record or a block is over %d MiB, which is the limit", maxBlock>>20)

type byteReader interface {
	io.Reader
	io.ByteReader
}

// fields reads the fields of a format of records. It keeps its first error, after which all fields are zero.
type fields struct {
	in  byteReader
	err error
}

func (f *fields) fail(err error) {
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if f.err == nil {
		f.err = err
	}
}

// take grows with what is really there, and not with the length that is stated.
func (f *fields) take(length int64) []byte {
	if length < 0 {
		f.fail(errors.New("a length is negative"))
	} else if length > maxBlock {
		f.fail(errLongBlock)
	}
	if f.err != nil {
		return nil
	}
	const short = 4096
	taken := make([]byte, min(length, short))
	_, err := io.ReadFull(f.in, taken)
	if err == nil && length > short {
		all := bytes.NewBuffer(taken)
		_, err = io.CopyN(all, f.in, length-short)
		taken = all.Bytes()
	}
	f.fail(err)
	return taken
}

// bigEndian reads a signed number of so many bytes.
func (f *fields) bigEndian(size int) (n int64) {
	for range size {
		n = n<<8 | int64(f.byte())
	}
	return n << (64 - 8*size) >> (64 - 8*size)
}

func (f *fields) byte() (b byte) {
	if f.err == nil {
		var err error
		b, err = f.in.ReadByte()
		f.fail(err)
	}
	return b
}

// expectSync reads the mark that stands between a file's blocks.
func (f *fields) expectSync(sync []byte) {
	if !bytes.Equal(f.take(int64(len(sync))), sync) {
		f.fail(errors.New("a block's mark is wrong, so the file is damaged"))
	}
}

// decompress returns packed as it is if there is no decoder.
func (f *fields) decompress(decode decoder, packed []byte) []byte {
	if decode == nil || f.err != nil || len(packed) == 0 {
		return packed
	}
	var block boundedBuffer
	f.fail(decode(&block, bytes.NewReader(packed)))
	return block
}

type boundedBuffer []byte

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if len(*b)+len(p) > maxBlock {
		return 0, errLongBlock
	}
	*b = append(*b, p...)
	return len(p), nil
}

// javaFloat spells a float, which has 32 bits, or a double as Java's toString does.
func javaFloat(x float64, bits int) string {
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return "NaN"
	case math.IsInf(x, 1):
		return "Infinity"
	case math.IsInf(x, -1):
		return "-Infinity"
	case size == 0 || size >= 1e-3 && size < 1e7:
		return withPoint(strconv.FormatFloat(x, 'f', -1, bits))
	}
	digits, exponent, _ := strings.Cut(strconv.FormatFloat(x, 'e', -1, bits), "e")
	power, _ := strconv.Atoi(exponent)
	return withPoint(digits) + "E" + strconv.Itoa(power)
}

func withPoint(digits string) string {
	if strings.Contains(digits, ".") {
		return digits
	}
	return digits + ".0"
}
