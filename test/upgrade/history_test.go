package upgrade

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"dfsctl/test/program"
)

// checkout is the root of the present source.
const checkout = "../.."

func TestReleasedFixturesAreUntouched(t *testing.T) {
	source := program.ReleasedSource(t)
	names, err := fs.Glob(source, "test/formats/testdata/v1*")
	if must(t, err); len(names) == 0 {
		t.Fatal("0.1 has no fixtures")
	}
	for _, name := range names {
		if !bytes.Equal(read(t, os.DirFS(checkout), name), read(t, source, name)) {
			t.Errorf("%s is not as 0.1 wrote it; bring it back with `git checkout %s -- %[1]s`", name, program.Release)
		}
	}
}

func read(t *testing.T, files fs.FS, name string) []byte {
	t.Helper()
	data, err := fs.ReadFile(files, name)
	must(t, err)
	return data
}

func write(t *testing.T, path string, data []byte) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, data, 0o600))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
