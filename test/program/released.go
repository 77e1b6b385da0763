package program

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Release is the commit of 0.1.
const Release = "528bd2e1a03eda42511461fbbdb62e1ef4875d94"

// ReleasedSource returns the files of 0.1, or skips the test if the checkout lacks them.
func ReleasedSource(t testing.TB) fs.FS {
	t.Helper()
	if output, err := exec.Command("git", "cat-file", "-e", Release+"^{commit}").CombinedOutput(); err != nil {
		t.Skipf("this checkout's history does not have release 0.1, commit %s; `git fetch --unshallow` may bring it (%v: %s)", Release, err, output)
	}
	up, err := exec.Command("git", "rev-parse", "--show-cdup").Output() // in a folder below the root, git would archive only that
	check(t, err)
	archive, err := exec.Command("git", "-C", filepath.Clean(strings.TrimSpace(string(up))), "archive", "--format=zip", "-0", Release).Output()
	check(t, err)
	source, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	check(t, err)
	return source
}

// BuildReleased makes the program of 0.1, and returns its path.
func BuildReleased(t testing.TB) string {
	t.Helper()
	source := t.TempDir()
	check(t, os.CopyFS(source, ReleasedSource(t)))
	return Build(t, source, t.TempDir(), false)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
