// Package unpack decodes compressed streams, and prints SequenceFiles and Avro as Hadoop's -text does, in bounded memory.
package unpack

import (
	"bufio"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// maxWindow is the most history that a stream may ask for: what the zstd tool allows unasked.
const maxWindow = 128 << 20

type decoder func(io.Writer, io.Reader) error

type format struct {
	name       string
	magics     []string
	extensions []string
	decode     decoder // nil for one that is refused, so that its bytes do not pass for text
}

// Hadoop's snappy and LZ4 have no magic, so they take the files of their extensions that are not framed.
var formats = []format{
	{"gzip", []string{"\x1f\x8b\x08"}, []string{".gz"}, decodeGzip},
	{"zstd", []string{"\x28\xb5\x2f\xfd"}, []string{".zst", ".zstd"}, decodeZstd},
	{"bzip2", bzip2Magics(), []string{".bz2"}, decodeBzip2},
	{"snappy", []string{"\xff\x06\x00\x00sNaPpY"}, []string{".sz"}, decodeFramedSnappy},
	{"Hadoop snappy", nil, []string{".snappy"}, decodeHadoopSnappy},
	{"LZ4", []string{"\x04\x22\x4d\x18"}, nil, decodeFramedLZ4},
	{"Hadoop LZ4", nil, []string{".lz4"}, decodeHadoopLZ4},
	{"deflate", nil, []string{".deflate"}, decodeZlib},
	{"SequenceFile", []string{sequenceMagic}, nil, decodeSequenceFile},
	{"Avro", []string{avroMagic}, nil, decodeAvro},

	{"an old SequenceFile", []string{"SEQ\x01", "SEQ\x02", "SEQ\x03", "SEQ\x04", "SEQ\x05"}, nil, nil},
	{"Parquet", []string{"PAR1\x15"}, []string{".parquet"}, nil},
	{"ORC", []string{"ORC\x00", "ORC\x0a\x06\x12", "ORC\x11\x00\x00"}, []string{".orc"}, nil},
	{"RCFile", []string{"RCF\x01"}, nil, nil},
	{"LZO", []string{"\x89LZO\x00"}, []string{".lzo", ".lzo_deflate"}, nil},
	{"xz", []string{"\xfd7zXZ\x00"}, nil, nil},
	{"zip", []string{"PK\x03\x04"}, nil, nil},
}

const longestMagic = 10

// bzip2Magics go on to the first block's mark, because plain text may begin with "BZh".
func bzip2Magics() (magics []string) {
	for _, level := range "123456789" {
		magics = append(magics, "BZh"+string(level)+"1AY&SY", "BZh"+string(level)+"\x17\x72\x45\x38\x50\x90")
	}
	return magics
}

// Copy writes the content of source to out, decoded as its first bytes say, or else as the
// extension of name says, or else as it is.
func Copy(out io.Writer, source io.Reader, name string) error {
	in := bufio.NewReaderSize(source, 64<<10)
	head, err := in.Peek(longestMagic)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	found := slices.IndexFunc(formats, func(f format) bool {
		return slices.ContainsFunc(f.magics, func(magic string) bool { return strings.HasPrefix(string(head), magic) })
	})
	if found < 0 {
		found = slices.IndexFunc(formats, func(f format) bool { return slices.Contains(f.extensions, path.Ext(name)) })
	}
	if found < 0 || len(head) == 0 {
		_, err := in.WriteTo(out)
		return err
	}
	if formats[found].decode == nil {
		return fmt.Errorf("it is %s, which cannot be shown as text; `cat` gives its bytes", formats[found].name)
	}
	if err := formats[found].decode(out, in); err != nil {
		return fmt.Errorf("decoding %s: %w", formats[found].name, err)
	}
	return nil
}

func decodeGzip(out io.Writer, in io.Reader) error {
	decoder, err := gzip.NewReader(in)
	if err == nil {
		_, err = io.Copy(out, decoder)
	}
	return err
}

// decodeZlib goes on after the end of a stream, since an append adds another.
func decodeZlib(out io.Writer, source io.Reader) error {
	for in := bufio.NewReader(source); ; {
		decoder, err := zlib.NewReader(in)
		if err == nil {
			_, err = io.Copy(out, decoder)
		}
		if _, end := in.Peek(1); err != nil || errors.Is(end, io.EOF) {
			return err
		}
	}
}

func decodeFramedLZ4(out io.Writer, in io.Reader) error {
	_, err := io.Copy(out, lz4.NewReader(in))
	return err
}

func decodeZstd(out io.Writer, in io.Reader) error {
	decoder, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow), zstd.WithDecoderMaxMemory(maxWindow))
	if err != nil {
		return err
	}
	defer decoder.Close()
	_, err = decoder.WriteTo(out)
	return err
}

func decodeBzip2(out io.Writer, in io.Reader) error {
	_, err := io.Copy(out, bzip2.NewReader(in))
	return err
}

func decodeFramedSnappy(out io.Writer, in io.Reader) error {
	_, err := io.Copy(out, s2.NewReader(in))
	return err
}
