package journal

import (
	"bytes"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

// used returns a stopped directory with images at 5 and 8, and the segments 6-8 and from 9.
func used(t *testing.T) (*disk.Fake, []string) {
	fake := formatted(t)
	n := start(t, fake)
	n.SetRetention(Retention{Period: time.Hour, Txns: 1000})
	for _, prefix := range []string{"first", "second"} {
		n.add(prefix, 3)
		n.mustCheckpoint()
	}
	n.add("third", 3)
	return fake, n.stop()
}

func TestWrongDirectoryIsRefusedUntouched(t *testing.T) {
	blank := disk.NewFake()
	must(t, disk.MkdirAll(blank, testDir))
	wantError(t, refusal(t, blank, "nn1"), wire.NotFound, "dfsctl format")
	if _, err := blank.Stat(testDir + "/" + disk.LockFile); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("a lock file was made: %v", err)
	}

	fake, want := used(t)
	wantError(t, refusal(t, fake, "nn2"), wire.Incompatible, `belongs to the node "nn1"`)
	wantError(t, formatOn(fake), wire.Exists, "already formatted")
	n := start(t, fake)
	synced := fake.PowerCut(nil)
	_, err := open(t, fake, "nn1")
	wantError(t, err, wire.Busy, "another process")
	wantWords(t, n.stop(), want)

	for _, c := range []struct {
		layout  disk.Layout
		cluster wire.ClusterID
		text    string
	}{
		{disk.Layout{Kind: layout.Kind, Format: int(wire.NewestLevel) + 1}, "c1", "newer dfsctl"},
		{disk.Layout{Kind: "volume", Format: 1}, "c1", `"volume" storage`},
		{layout, "c2", `belongs to the cluster "c1"`},
	} {
		must(t, disk.WriteVersion(synced, testCurrent, c.layout, identity{c.cluster, "nn1", 1}))
		wantError(t, refusal(t, synced, "nn1"), wire.Incompatible, c.text)
	}
	must(t, synced.Remove(testCurrent+"/VERSION"))
	wantError(t, refusal(t, synced, "nn1"), wire.Corrupt, "VERSION is missing")
	wantError(t, formatOn(synced), wire.Exists, "")
}

func TestNewerImageOrSegmentIsRefusedUntouched(t *testing.T) {
	for _, name := range []string{imageName(8), inProgress(9)} {
		fake, _ := used(t)
		header := read(t, fake, name)
		header = header[:headerPrefix+int(header[headerPrefix-1])]
		header[11]++
		must(t, disk.WriteFile(fake, testCurrent+"/"+name, appendCRC(header, 0)))
		wantError(t, refusal(t, fake, "nn1"), wire.Incompatible, "newer dfsctl")
	}
}

func TestDamageToAnyByteOfAnEditIsNoticed(t *testing.T) {
	fake, want := used(t)
	content := read(t, fake, inProgress(9))
	confirmation := bytes.LastIndex(content, []byte("third2")) + len("third2") + crcBytes
	for offset := range confirmation + minRecordBytes + 1 {
		damaged := fake.PowerCut(nil)
		flip(t, damaged, inProgress(9), offset)
		if offset < confirmation {
			wantError(t, refusal(t, damaged, "nn1"), wire.Corrupt, inProgress(9)+" is damaged")
		} else {
			wantWords(t, start(t, damaged).stop(), want)
		}
	}
}

func TestQuietJournalConfirmsItsLastEdit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fake := formatted(t)
		start(t, fake).add("last", 1)
		time.Sleep(time.Second)
		after := fake.PowerCut(nil)
		flip(t, after, inProgress(2), bytes.Index(read(t, after, inProgress(2)), []byte("last0")))
		wantError(t, refusal(t, after, "nn1"), wire.Corrupt, "after transaction 2, was synced")
	})
}

func TestMissingSegmentIsNoticed(t *testing.T) {
	fake := formatted(t)
	n, err := open(t, fake, "nn1")
	must(t, err)
	n.edits.segmentBytes = 1000
	n.lead().add(strings.Repeat("x", 300), 12)
	n.stop()
	segments := slices.DeleteFunc(files(t, fake), func(name string) bool { return !strings.HasPrefix(name, "edits_") })
	if len(segments) < 4 {
		t.Fatalf("segments: %q", segments)
	}
	for _, name := range segments {
		without := fake.PowerCut(nil)
		must(t, without.Remove(testCurrent+"/"+name))
		wantError(t, refusal(t, without, "nn1"), wire.Corrupt, "lacks the")
	}
	must(t, disk.WriteFile(fake, testCurrent+"/"+segments[1], read(t, fake, segments[1])[:700]))
	wantError(t, refusal(t, fake, "nn1"), wire.Corrupt, segments[1]+" is damaged")
}

func TestDamageToAnyByteOfAnImageFallsBackToTheOlder(t *testing.T) {
	fake, want := used(t)
	for offset := range read(t, fake, imageName(8)) {
		damaged := fake.PowerCut(nil)
		flip(t, damaged, imageName(8), offset)
		n := start(t, damaged)
		wantError(t, n.Status().CheckpointError, wire.Corrupt, imageName(8))
		wantWords(t, n.stop(), want)
	}
}

func TestDamagedImageIsSetAsideAndReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fake, _ := used(t)
		failOn(fake, disk.OpRead, imageName(8), syscall.EIO)
		n := start(t, fake)
		n.SetRetention(Retention{Period: time.Hour, Txns: 1000})
		time.Sleep(time.Second)
		must(t, n.Status().CheckpointError)
		wantWords(t, files(t, fake), []string{"VERSION", finished(6, 8), finished(9, 12), inProgress(13), imageName(5), imageName(8) + damagedSuffix, imageName(12)})
	})
}

func TestFallbackNeedsASoundImageAndItsEdits(t *testing.T) {
	fake, _ := used(t)
	flip(t, fake, imageName(8), 20)
	must(t, fake.Remove(testCurrent+"/"+finished(6, 8)))
	wantError(t, refusal(t, fake, "nn1"), wire.Corrupt, "transactions 6 to 8")
	flip(t, fake, imageName(5), 20)
	wantError(t, refusal(t, fake, "nn1"), wire.Corrupt, "no sound image")
}

func TestEditsThatTurnUnreadableStopTheReplay(t *testing.T) {
	fake, _ := used(t)
	n, err := open(t, fake, "nn1")
	must(t, err)
	failOn(fake, disk.OpRead, "edits", syscall.EIO)
	wantError(t, n.Run(t.Context()), syscall.EIO, inProgress(9))
}
