// Package program builds dfsctl for the tests that run it as real processes, and stops what they leave running.
package program

import (
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"

	"dfsctl/cli"
)

// Build makes dir/dfsctl from the module that the folder source is in, and returns its path.
// The program has the race detector if race is set.
func Build(t testing.TB, source, dir string, race bool) string {
	t.Helper()
	// Linking the program in makes any change to it void the test's cached result.
	fmt.Fprintf(io.Discard, "%p", cli.Main)
	path := filepath.Join(dir, "dfsctl")
	build := exec.Command("go", "build", "-buildvcs=false", fmt.Sprint("-race=", race), "-o", path, "dfsctl")
	build.Dir = source
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building dfsctl: %v\n%s", err, output)
	}
	return path
}

// Raced reports whether the running test has the race detector.
func Raced() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
