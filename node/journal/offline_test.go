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
	loaded, err := Load(fake, testDir, restored)
	must(t, err)
	must(t, loaded.Damage)
	must(t, loaded.Install(fake, "/data/new", wire.Member{Name: "nn1"}, []byte("last")))
	wantWords(t, restored.all(), want)
}
