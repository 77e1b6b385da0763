package unpack

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

const plain = "hello world\n"

func through[W io.WriteCloser](open func(io.Writer) W) string {
	var packed bytes.Buffer
	w := open(&packed)
	_, _ = io.WriteString(w, plain)
	_ = w.Close()
	return packed.String()
}

func hadoopBlock(size int, chunks ...string) string {
	block := binary.BigEndian.AppendUint32(nil, uint32(size))
	for _, chunk := range chunks {
		encoded := s2.EncodeSnappy(nil, []byte(chunk))
		block = append(binary.BigEndian.AppendUint32(block, uint32(len(encoded))), encoded...)
	}
	return string(block)
}

// samples maps a file name to one encoding of plain.
func samples() map[string]string {
	bzipped, _ := hex.DecodeString("425a68393141592653594eece83600000251800010400006449080200031064c4101a7a9a580bb9431f8bb9229c28482776741b0")
	return map[string]string{
		"gzip":          through(gzip.NewWriter),
		"zstd.gz":       through(func(w io.Writer) *zstd.Encoder { e, _ := zstd.NewWriter(w); return e }),
		"a.deflate":     through(zlib.NewWriter),
		"framed.lz4":    through(lz4.NewWriter),
		"bzip2":         string(bzipped),
		"framed.snappy": through(func(w io.Writer) *s2.Writer { return s2.NewWriter(w, s2.WriterSnappyCompat()) }),
		"hadoop.snappy": hadoopBlock(len(plain), plain[:5], plain[5:]),
	}
}

func TestDecodesConcatenatedStreams(t *testing.T) {
	for name, packed := range samples() {
		var out strings.Builder
		if err := Copy(&out, strings.NewReader(packed+packed), name); err != nil || out.String() != plain+plain {
			t.Errorf("%s: got %q, %v", name, out.String(), err)
		}
	}
}

func TestOtherContentPassesThrough(t *testing.T) {
	for name, content := range map[string]string{"short": "x", "empty.gz": "", "words": "SEQUENCE", "orchid": "ORC\n", "text": "BZh9 is how bzip2 begins"} {
		var out strings.Builder
		if err := Copy(&out, strings.NewReader(content), name); err != nil || out.String() != content {
			t.Errorf("%s: got %q, %v", name, out.String(), err)
		}
	}
}

func TestDamageIsAnError(t *testing.T) {
	damaged := map[string]string{
		"plain.gz":       plain,
		"window":         "\x28\xb5\x2f\xfd\x00\xa8\x01\x00\x00",
		"chunk.snappy":   "\x00\x00\x00\x01\xff\xff\xff\xff",
		"decoded.snappy": "\xff\xff\xff\xff\x00\x00\x00\x05\xff\xff\xff\xff\x07",
		"short.snappy":   hadoopBlock(len(plain), plain[:5]),
	}
	for name, packed := range samples() {
		damaged[name] = packed[:len(packed)-3]
	}
	for name, packed := range damaged {
		if err := Copy(io.Discard, strings.NewReader(packed), name); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}
