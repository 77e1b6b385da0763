package upgrade

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"dfsctl/test/overlap"
	"dfsctl/test/program"
)

// checkout is the root of the present source.
const checkout = "../.."

// built has the programs that the tests share.
var built struct {
	sync.Mutex
	dir, released, present string
}

func TestMain(m *testing.M) {
	var err error
	if built.dir, err = os.MkdirTemp("", "dfsctl-upgrade-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(built.dir)
	overlap.Allow()
	m.Run()
}

// buildVersions returns the programs of 0.1 and of the present source. The first test to ask builds them.
func buildVersions(t *testing.T) (released, present string) {
	built.Lock()
	defer built.Unlock()
	if built.present == "" {
		built.released = filepath.Join(built.dir, "dfsctl")
		must(t, os.Rename(program.BuildReleased(t), built.released))
		built.present = program.Build(t, checkout, filepath.Join(built.dir, "present"), false)
	}
	return built.released, built.present
}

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
