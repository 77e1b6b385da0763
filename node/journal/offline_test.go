package journal

import (
	"path/filepath"
	"testing"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

func TestRestoreTakesTheEditsOfADirectoryThatLostItsVersionFile(t *testing.T) {
	fake := formatted(t)
	n := start(t, fake)
	n.add("a", 2)
	want := append(n.stop(), "last")
	must(t, fake.Remove(filepath.Join(testCurrent, disk.VersionFile)))
	restored := &words{}
	_, err := Restore(fake, testDir, "/data/new", wire.Member{Name: "nn1"}, restored, []byte("last"))
	must(t, err)
	wantWords(t, restored.all(), want)
}
