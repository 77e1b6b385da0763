package unpack

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// hadoopSamples were written by the libraries of Hadoop 3.4 and Avro 1.12. printed.txtar has what Hadoop's -text prints for each.
func hadoopSamples(t testing.TB, each func(name string, content, printed []byte)) {
	archive, err := txtar.ParseFile("testdata/printed.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range archive.Files {
		content, err := os.ReadFile(filepath.Join("testdata", file.Name))
		if err != nil {
			t.Fatal(err)
		}
		each(file.Name, content, file.Data)
	}
}

func TestPrintsWhatHadoopDoes(t *testing.T) {
	hadoopSamples(t, func(name string, content, printed []byte) {
		var out bytes.Buffer
		if err := Copy(&out, bytes.NewReader(content), name); err != nil || !bytes.Equal(out.Bytes(), printed) {
			t.Errorf("%s: got %q, %v\nwant %q", name, out.Bytes(), err, printed)
		}
		if err := Copy(io.Discard, bytes.NewReader(content[:len(content)-1]), name); err == nil {
			t.Errorf("%s was accepted without its last byte", name)
		}
	})
}

func avroFile(schema string, records int64, block string) string {
	counted := func(text string) string { return string(binary.AppendVarint(nil, int64(len(text)))) + text }
	sync := strings.Repeat("s", syncSize)
	return avroMagic + "\x02" + counted("avro.schema") + counted(schema) + "\x00" + sync + string(binary.AppendVarint(nil, records)) + counted(block) + sync
}

func TestWhatCannotBeDecodedIsRefusedByName(t *testing.T) {
	for content, want := range map[string]string{
		"PAR1\x15\x04":                  "Parquet",
		"\x89LZO\x00\r\n\x1a\n":         "LZO",
		"\xfd7zXZ\x00":                  "xz",
		"SEQ\x04":                       "SequenceFile",
		"SEQ\x06\x07a.b.Key\x07a.b.Key": `the class "a.b.Key" needs Java`,
		avroFile(`"null"`, 1<<60, ""):   "more values than it can hold",
		avroFile(`"string"`, 1, "\xfe\xff\xff\xff\x7f"):                                    "the limit",
		avroFile(`{"type":"record","name":"R","fields":[{"name":"r","type":"R"}]}`, 1, ""): "levels",
	} {
		if err := Copy(io.Discard, strings.NewReader(content), "part-0"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", content, err, want)
		}
	}
}

func FuzzCopy(f *testing.F) {
	hadoopSamples(f, func(name string, content, _ []byte) { f.Add(name, content) })
	f.Fuzz(func(_ *testing.T, name string, content []byte) { _ = Copy(io.Discard, bytes.NewReader(content), name) })
}
