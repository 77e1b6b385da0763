package unpack

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
)

const (
	sequenceMagic = "SEQ\x06"
	syncSize      = 16
	// syncEscape stands where a record's length would, before a mark.
	syncEscape = -1
	hadoopIO   = "org.apache.hadoop.io."
)

// writables spell a key or a value as its Java class does.
var writables = map[string]func(*fields) string{
	"NullWritable":    func(*fields) string { return "(null)" },
	"Text":            func(f *fields) string { return string(f.counted()) },
	"BytesWritable":   func(f *fields) string { return fmt.Sprintf("% x", f.take(f.bigEndian(4))) },
	"BooleanWritable": func(f *fields) string { return strconv.FormatBool(f.byte() != 0) },
	"ByteWritable":    func(f *fields) string { return strconv.FormatInt(f.bigEndian(1), 10) },
	"ShortWritable":   func(f *fields) string { return strconv.FormatInt(f.bigEndian(2), 10) },
	"IntWritable":     func(f *fields) string { return strconv.FormatInt(f.bigEndian(4), 10) },
	"LongWritable":    func(f *fields) string { return strconv.FormatInt(f.bigEndian(8), 10) },
	"VIntWritable":    func(f *fields) string { return strconv.FormatInt(f.vlong(), 10) },
	"VLongWritable":   func(f *fields) string { return strconv.FormatInt(f.vlong(), 10) },
	"FloatWritable":   func(f *fields) string { return javaFloat(float64(math.Float32frombits(uint32(f.bigEndian(4)))), 32) },
	"DoubleWritable":  func(f *fields) string { return javaFloat(math.Float64frombits(uint64(f.bigEndian(8))), 64) },
}

var hadoopCodecs = map[string]decoder{
	"DefaultCodec": decodeZlib, "DeflateCodec": decodeZlib, "GzipCodec": decodeGzip, "BZip2Codec": decodeBzip2,
	"SnappyCodec": decodeHadoopSnappy, "Lz4Codec": decodeHadoopLZ4, "ZStandardCodec": decodeZstd,
}

// vlong reads Hadoop's number of variable length, whose first byte is the number or else its sign and size.
func (f *fields) vlong() (n int64) {
	first := f.bigEndian(1)
	if first >= -112 {
		return first
	}
	for range (-113-first)%8 + 1 {
		n = n<<8 | int64(f.byte())
	}
	if first < -120 {
		return ^n
	}
	return n
}

func (f *fields) counted() []byte { return f.take(f.vlong()) }

// sequenceFile is a SequenceFile whose header has been read.
type sequenceFile struct {
	fields
	out        *bufio.Writer
	key, value func(*fields) string
	codec      decoder
	sync       []byte
}

// decodeSequenceFile prints each record as its key, a tab and its value.
func decodeSequenceFile(out io.Writer, source io.Reader) error {
	in := bufio.NewReader(source)
	s := &sequenceFile{fields: fields{in: in}, out: bufio.NewWriter(out)}
	s.take(int64(len(sequenceMagic)))
	s.key, s.value = lookUp(s, writables, hadoopIO), lookUp(s, writables, hadoopIO)
	compressed, next := s.byte() != 0, s.record
	if s.byte() != 0 {
		next = s.block
	}
	if compressed {
		s.codec = lookUp(s, hadoopCodecs, hadoopIO+"compress.")
	}
	for metadata := 2 * s.bigEndian(4); metadata > 0 && s.err == nil; metadata-- {
		s.counted()
	}
	for s.sync = s.take(syncSize); s.err == nil; next() {
		if _, err := in.Peek(1); errors.Is(err, io.EOF) {
			break
		}
	}
	return cmp.Or(s.out.Flush(), s.err)
}

// lookUp reads the name of a Java class.
func lookUp[T any](s *sequenceFile, known map[string]T, prefix string) T {
	class := string(s.counted())
	found, ok := known[strings.TrimPrefix(class, prefix)]
	if !ok {
		s.fail(fmt.Errorf("the class %.200q needs Java; use Hadoop's own shell through a gateway", class))
	}
	return found
}

func (s *sequenceFile) record() {
	length := s.bigEndian(4)
	if length == syncEscape {
		s.expectSync(s.sync)
		return
	}
	keyLength := s.bigEndian(4)
	s.print(s.take(keyLength), s.decompress(s.codec, s.take(length-keyLength)))
}

// block has the lengths of its keys, the keys, the lengths of its values and the values, each compressed apart.
func (s *sequenceFile) block() {
	s.bigEndian(4) // syncEscape
	s.expectSync(s.sync)
	records := s.vlong()
	var parts [4]fields
	for i := range parts {
		parts[i].in = bytes.NewReader(s.decompress(s.codec, s.counted()))
	}
	for ; records > 0 && s.err == nil; records-- {
		key, value := parts[1].take(parts[0].vlong()), parts[3].take(parts[2].vlong())
		s.fail(cmp.Or(parts[0].err, parts[1].err, parts[2].err, parts[3].err))
		s.print(key, value)
	}
}

func (s *sequenceFile) print(key, value []byte) {
	k, v := fields{in: bytes.NewReader(key)}, fields{in: bytes.NewReader(value)}
	line := s.key(&k) + "\t" + s.value(&v) + "\n"
	if s.fail(cmp.Or(k.err, v.err)); s.err == nil {
		_, s.err = s.out.WriteString(line)
	}
}
