package upgrade

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

const (
	// release is the commit of 0.1.
	release = "528bd2e1a03eda42511461fbbdb62e1ef4875d94"
	// checkout is the root of the present source.
	checkout = "../.."
)

// releasedSource returns the files of 0.1, or skips the test if the checkout lacks them.
func releasedSource(t *testing.T) fs.FS {
	t.Helper()
	if output, err := exec.Command("git", "-C", checkout, "cat-file", "-e", release+"^{commit}").CombinedOutput(); err != nil {
		t.Skipf("this checkout's history does not have release 0.1, commit %s; `git fetch --unshallow` may bring it (%v: %s)", release, err, output)
	}
	archive, err := exec.Command("git", "-C", checkout, "archive", "--format=zip", "-0", release).Output()
	must(t, err)
	source, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	must(t, err)
	return source
}

func TestReleasedFixturesAreUntouched(t *testing.T) {
	source := releasedSource(t)
	names, err := fs.Glob(source, "test/formats/testdata/v1*")
	if must(t, err); len(names) == 0 {
		t.Fatal("0.1 has no fixtures")
	}
	for _, name := range names {
		if !bytes.Equal(read(t, os.DirFS(checkout), name), read(t, source, name)) {
			t.Errorf("%s is not as 0.1 wrote it; bring it back with `git checkout %s -- %[1]s`", name, release)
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
