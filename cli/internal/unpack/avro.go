package unpack

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/klauspost/compress/flate"
	"golang.org/x/text/encoding/charmap"
)

// The libraries for Avro decode into Go's maps, which lose the order of fields that Hadoop prints.

const (
	avroMagic    = "Obj\x01"
	maxAvroDepth = 1000
	// Nulls take no bytes, so a block may hold only so many values for each of its bytes, and a few to begin with.
	avroValuesPerByte, avroFreeValues = 64, 1 << 17
)

var avroCodecs = map[string]decoder{
	"": nil, "null": nil, "deflate": decodeRawDeflate, "snappy": decodeAvroSnappy, "bzip2": decodeBzip2, "zstandard": decodeZstd,
}

func decodeRawDeflate(out io.Writer, in io.Reader) error {
	_, err := io.Copy(out, flate.NewReader(in))
	return err
}

// decodeAvroSnappy reads raw snappy, and then the CRC32 of what that holds.
func decodeAvroSnappy(out io.Writer, in io.Reader) error {
	packed, err := io.ReadAll(in)
	if err != nil {
		return err
	}
	end := max(len(packed)-crc32.Size, 0)
	plain, err := unsnappy(nil, packed[:end], maxBlock)
	if err != nil {
		return err
	}
	if crc32.ChecksumIEEE(plain) != binary.BigEndian.Uint32(packed[end:]) {
		return errors.New("a block's checksum is wrong")
	}
	_, err = out.Write(plain)
	return err
}

func (f *fields) zigzag() (n int64) {
	if f.err == nil {
		var err error
		n, err = binary.ReadVarint(f.in)
		f.fail(err)
	}
	return n
}

func (f *fields) avroBytes() []byte { return f.take(f.zigzag()) }

// eachItem calls read for each item of an array or a map, which come in counted runs.
func (f *fields) eachItem(read func(first bool)) {
	for first, count := true, f.zigzag(); count != 0 && f.err == nil; count = f.zigzag() {
		if count < 0 {
			count = -count
			f.zigzag() // the run's bytes
		}
		for ; count > 0 && f.err == nil; count, first = count-1, false {
			read(first)
		}
	}
}

// decodeAvro prints each record on a line, in Avro's encoding as JSON.
func decodeAvro(out io.Writer, source io.Reader) error {
	in, header := bufio.NewReader(source), map[string][]byte{}
	file := fields{in: in}
	file.take(int64(len(avroMagic)))
	file.eachItem(func(bool) {
		if key, value := string(file.avroBytes()), file.avroBytes(); key == "avro.schema" || key == "avro.codec" {
			header[key] = value
		}
	})
	sync := file.take(syncSize)
	schema, err := parseAvroSchema(header["avro.schema"])
	file.fail(err)
	codec, known := avroCodecs[string(header["avro.codec"])]
	if !known {
		file.fail(fmt.Errorf("its codec %.40q is not supported", header["avro.codec"]))
	}
	lines := bufio.NewWriter(out)
	for file.err == nil {
		if _, err := in.Peek(1); errors.Is(err, io.EOF) {
			break
		}
		records, block := file.zigzag(), file.decompress(codec, file.avroBytes())
		file.expectSync(sync)
		p := avroPrinter{fields{bytes.NewReader(block), file.err}, lines, avroFreeValues + avroValuesPerByte*len(block)}
		for ; records > 0 && p.err == nil; records-- {
			p.value(schema, 0)
			p.write("\n")
		}
		file.fail(p.err)
	}
	return cmp.Or(lines.Flush(), file.err)
}

// avroPrinter prints the values of one block.
type avroPrinter struct {
	fields
	out        *bufio.Writer
	valuesLeft int
}

func (p *avroPrinter) write(text string) {
	if p.err == nil {
		_, p.err = p.out.WriteString(text)
	}
}

func (p *avroPrinter) value(t *avroType, depth int) {
	if p.valuesLeft--; p.valuesLeft < 0 {
		p.fail(errors.New("a block states more values than it can hold"))
	} else if depth > maxAvroDepth {
		p.fail(fmt.Errorf("a record has over %d levels, which is the limit", maxAvroDepth))
	}
	if p.err != nil {
		return
	}
	switch t.kind {
	case "record":
		p.write("{")
		for i, part := range t.parts {
			p.member(i == 0, t.labels[i], part, depth)
		}
		p.write("}")
	case "map":
		p.write("{")
		p.eachItem(func(first bool) { p.member(first, string(p.avroBytes()), t.parts[0], depth) })
		p.write("}")
	case "array":
		p.write("[")
		p.eachItem(func(first bool) {
			p.comma(first)
			p.value(t.parts[0], depth+1)
		})
		p.write("]")
	case "union":
		if branch := choose(p, t.parts); branch == nil || branch.kind == "null" {
			p.write("null")
		} else {
			p.write("{")
			p.member(true, branch.name, branch, depth)
			p.write("}")
		}
	default:
		p.write(p.scalar(t))
	}
}

func (p *avroPrinter) comma(first bool) {
	if !first {
		p.write(",")
	}
}

func (p *avroPrinter) member(first bool, name string, t *avroType, depth int) {
	p.comma(first)
	p.write(jsonString(name) + ":")
	p.value(t, depth+1)
}

// choose reads the index of an enum's symbol or a union's branch.
func choose[T any](p *avroPrinter, among []T) (chosen T) {
	if i := p.zigzag(); i >= 0 && i < int64(len(among)) {
		return among[i]
	}
	p.fail(errors.New("a value is none of those that the schema allows"))
	return chosen
}

func (p *avroPrinter) scalar(t *avroType) string {
	switch t.kind {
	case "boolean":
		return strconv.FormatBool(p.byte() != 0)
	case "int", "long":
		return strconv.FormatInt(p.zigzag(), 10)
	case "float":
		return jsonFloat(float64(math.Float32frombits(bits.ReverseBytes32(uint32(p.bigEndian(4))))), 32)
	case "double":
		return jsonFloat(math.Float64frombits(bits.ReverseBytes64(uint64(p.bigEndian(8)))), 64)
	case "string":
		return jsonString(string(p.avroBytes()))
	case "enum":
		return jsonString(choose(p, t.labels))
	case "bytes":
		return jsonBytes(p.avroBytes())
	case "fixed":
		return jsonBytes(p.take(t.size))
	}
	return "null"
}

func jsonFloat(x float64, size int) string {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return `"` + javaFloat(x, size) + `"`
	}
	return javaFloat(x, size)
}

// jsonBytes takes each byte for the character of that number.
func jsonBytes(b []byte) string {
	text, _ := charmap.ISO8859_1.NewDecoder().Bytes(b) // every byte is one
	return jsonString(string(text))
}

// jsonString escapes what Hadoop's JSON library does, which is not what Go's does.
func jsonString(text string) string {
	const escaped, letters = "\"\\\b\f\n\r\t", `"\bfnrt`
	quoted := append(make([]byte, 0, len(text)+2), '"')
	for _, r := range text {
		if i := strings.IndexRune(escaped, r); i >= 0 {
			quoted = append(quoted, '\\', letters[i])
		} else if r >= ' ' && r <= math.MaxUint16 {
			quoted = append(quoted, string(r)...)
		} else {
			for _, unit := range utf16.AppendRune(nil, r) {
				quoted = fmt.Appendf(quoted, `\u%04X`, unit)
			}
		}
	}
	return string(append(quoted, '"'))
}
