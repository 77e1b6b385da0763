// Package slips tests that a slip loses nothing and exposes nothing. It runs random command lines as several
// users, without a terminal or --yes, and looks at the whole cluster after each.
package slips

import (
	"flag"
	"fmt"
	"sync"
	"testing"
)

var (
	first = flag.Uint64("first", 1, "the first seed")
	seeds = flag.Uint64("seeds", 0, "how many seeds to run (default 24, and 2 with -short)")
	steps = flag.Int("steps", 120, "how many commands each seed runs")
)

// enoughCommands is how many it takes for every kind to succeed.
const enoughCommands = 1500

// TestSlipsLoseAndExposeNothing checks two things after each command, whether it succeeded or not.
// All content is made of records that are written once, so that each can be followed.
//
// Nothing is lost. What leaves a path was moved or concatenated, or is in the trash or a snapshot. It stays
// there until it is brought back, or named by --skip-trash, `trash rm` or `snapshot rm`. A seed ends by
// restoring and reading every file that is still in the trash.
//
// Nothing is exposed. Each user asks the cluster for each file, live or in a snapshot. A user who can now read
// a record, and could read it nowhere before, must have been let in by one of these:
//
//   - A chmod, setfacl, chown or chgrp of the file or a directory above it. For a snapshot's file, what has its name
//     now counts too. A chmod that only takes rights away lets nobody in, and setfacl -m or -x only those whom it names.
//   - A move or copy into a more open directory. The record is at the destination, and only directories that
//     did not come along kept the user out: the file let the user in, and so did each directory that came with it.
//     A snapshot's file is judged by the rights that it has in the snapshot, a local file by its mode, and a
//     stream as open to all. `put -p` asks for the local mode, whichever group the copy gets. HDFS's spellings
//     give HDFS's modes, so their sources count as open. A default ACL there may let in those whom it names,
//     unless the source is open to its owner alone.
//   - Such a copy over a file, or a concat onto one, if the user could also read the old file. With -p, and in a
//     sync, the source alone decides. The old file's owner stays the owner, and so may read it in any case.
//   - An append to a file that the user could read. The file was named, and no mode was chosen for it.
//   - A return from the trash, if the user could read the file when it was deleted. Directories that stood
//     above it then and still do count as they are now, since they can only have been opened on request.
//     With --to it is a move. It never shows what a truncate left in place, if that file has since been closed.
//
// `snapshot restore` lets nobody in, because it would have to ask first. And whoever is shut out of a file
// must be shut out of it in the snapshots too.
func TestSlipsLoseAndExposeNothing(t *testing.T) {
	count := *seeds
	if count == 0 {
		if count = 24; testing.Short() {
			count = 2
		}
	}
	reference := newReference(t)
	var mu sync.Mutex
	succeeded := map[string]int{}
	t.Run("seed", func(t *testing.T) {
		for seed := *first; seed < *first+count; seed++ {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				worked := newWorld(t, seed, reference).play(*steps)
				mu.Lock()
				defer mu.Unlock()
				for _, name := range worked {
					succeeded[name]++
				}
			})
		}
	})
	t.Logf("commands that succeeded and changed something: %v", succeeded)
	if t.Failed() || int(count)**steps < enoughCommands {
		return
	}
	for _, k := range kinds {
		if succeeded[k.name] == 0 {
			t.Errorf("%s never succeeded, so nothing was checked of it", k.name)
		}
	}
}
