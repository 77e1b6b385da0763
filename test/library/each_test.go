package library

import (
	"fmt"
	"io"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"dfsctl/test/cluster"
	"dfsctl/test/cluster/memnet"
	"dfsctl/wire"
	"dfsctl/wire/client"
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
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))) // block IDs follow the date, and a bubble begins too early
		u := newUser(t, cluster.Start(t, cluster.Options{Memory: memnet.New(rand.New(rand.NewPCG(1, 1)), time.Millisecond)}))
		want := map[string][]byte{"first": random(1), "late": random(2), "replaced": random(3)}
		u.put("/first", want["first"])
		u.put("/replaced", want["replaced"])
		for reader, err := range u.OpenEach(t.Context(), []string{"/first", "/late", "/replaced"}) {
			check(t, err)
			name := reader.Status().Name
			if name == "first" {
				time.Sleep(time.Second) // this clock moves only while all else waits, so the fetch of /late has failed by then
				u.put("/late", want["late"])
				// Reading the old content of this one will prove that files were fetched ahead.
				u.putWith("/replaced", random(4), client.CreateOptions{Overwrite: true})
			}
			got, err := io.ReadAll(reader)
			check(t, err)
			sameBytes(t, name, got, want[name])
			delete(want, name)
		}
		if len(want) > 0 {
			t.Fatalf("%d files were left out", len(want))
		}
	})
}
