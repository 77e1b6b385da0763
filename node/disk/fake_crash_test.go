package disk_test

import (
	"maps"
	"testing"

	"dfsctl/node/disk"
)

func TestCrashKeepsWhatWasWrittenAndSyncsNothing(t *testing.T) {
	fake := disk.NewFake()
	must(t, disk.WriteFile(fake, "/synced", []byte("old")))
	create(t, fake, "/synced", []byte("newer"))
	must(t, create(t, fake, "/unnamed", []byte("x")).Sync())
	crashed := fake.Crash()
	must(t, fake.Remove("/synced"))

	want := func(d *disk.Fake, files map[string]int64) {
		t.Helper()
		if got := d.Files(); !maps.Equal(got, files) {
			t.Fatalf("got %v, want %v", got, files)
		}
	}
	want(crashed, map[string]int64{"/synced": 5, "/unnamed": 1})
	want(crashed.PowerCut(nil), map[string]int64{"/synced": 3})
	must(t, crashed.SyncDir("/"))
	want(crashed.PowerCut(nil), map[string]int64{"/synced": 3, "/unnamed": 1})
}

func TestRotOutlastsAPowerCut(t *testing.T) {
	fake := disk.NewFake()
	must(t, disk.WriteFile(fake, "/f", []byte("aa")))
	must(t, fake.Rot("/f", 9))
	for _, d := range []*disk.Fake{fake, fake.PowerCut(nil)} {
		if got, err := disk.ReadFile(d, "/f"); string(got) != "ac" {
			t.Fatalf("got %q, %v", got, err)
		}
	}
}
