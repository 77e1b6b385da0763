package library

import (
	"fmt"
	"io"
	"testing"
	"time"

	"dfsctl/test/cluster"
	"dfsctl/wire"
)

func TestOpenEachKeepsTheOrderAndMayBeLeft(t *testing.T) {
	_, u := start(t, cluster.Options{})
	const absent = 40
	paths, contents := make([]string, 100), make([][]byte, 100)
	for i := range paths {
		paths[i], contents[i] = fmt.Sprint("/", i), random([]int{i, 0, 300 * kib, 70 * kib, 5}[i%5])
		if i != absent {
			u.put(paths[i], contents[i])
		}
	}
	i := 0
	for reader, err := range u.OpenEach(t.Context(), paths) {
		if i == absent {
			wantError(t, err, wire.NotFound, paths[i])
		} else {
			check(t, err)
			got, err := io.ReadAll(reader)
			check(t, err)
			sameBytes(t, paths[i], got, contents[i])
		}
		if i++; i == 90 {
			break
		}
	}
	if i != 90 {
		t.Fatalf("it ended after %d files", i)
	}
}

func TestOpenEachTriesAgainWhatFailedBeforeItsTurn(t *testing.T) {
	_, u := start(t, cluster.Options{})
	u.put("/first", random(1))
	for reader, err := range u.OpenEach(t.Context(), []string{"/first", "/second"}) {
		check(t, err)
		if reader.Status().Name == "first" {
			time.Sleep(200 * time.Millisecond) // for the fetch ahead to fail
			u.put("/second", random(1))
		}
	}
}
