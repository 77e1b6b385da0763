// Package golden lets a test pin a command's JSON: the names of its fields, their order, and which are left out.
package golden

import (
	"bytes"
	"errors"
	"flag"
	"hash/crc32"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"dfsctl/cli/shell"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// JSON compares what show prints under --json with testdata/NAME.json, where NAME is the test's.
// It calls show twice: with every field of T set, and with none.
func JSON[T any](t *testing.T, show func(*shell.Env, T)) {
	t.Helper()
	local := time.Local
	time.Local = time.UTC
	defer func() { time.Local = local }()

	var full, empty T
	fill(reflect.ValueOf(&full).Elem(), "value")
	var got bytes.Buffer
	env := shell.New(shell.Process{Stdout: &got, Stderr: &got})
	env.JSON = true
	show(env, full)
	show(env, empty)
	env.Stdout.Flush()

	file := filepath.Join("testdata", t.Name()+".json")
	if *update {
		if err := errors.Join(os.MkdirAll("testdata", 0o755), os.WriteFile(file, got.Bytes(), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(got.Bytes(), want) {
		t.Errorf("printed\n%sbut %s has\n%sScripts rely on the old fields. If you only added one, run this test with -update.", &got, file, want)
	}
}

// fill derives each value from its field's name, so that a new field leaves the others as they are.
func fill(v reflect.Value, name string) {
	number := 1 + crc32.ChecksumIEEE([]byte(name))%9999
	switch kind := v.Kind(); {
	case !v.CanSet():
	case kind == reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i), v.Type().Field(i).Name)
		}
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), name)
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), name)
	case kind == reflect.String:
		v.SetString(name)
	case kind == reflect.Bool:
		v.SetBool(true)
	case v.Type() == reflect.TypeFor[time.Duration]():
		v.SetInt(int64(number) * int64(time.Millisecond))
	case v.CanInt():
		v.SetInt(int64(number))
	case v.CanUint():
		v.SetUint(uint64(number))
	case v.CanFloat():
		v.SetFloat(float64(number) / 4)
	}
}
