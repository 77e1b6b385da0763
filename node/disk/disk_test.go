package disk_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func create(t *testing.T, fsys disk.FS, name string, data []byte) disk.File {
	t.Helper()
	file, err := fsys.OpenFile(name, os.O_RDWR|os.O_CREATE)
	must(t, err)
	_, err = file.WriteAt(data, 0)
	must(t, err)
	return file
}

// outcomes collects what many power cuts leave.
func outcomes(fake *disk.Fake, describe func(*disk.Fake) string) map[string]bool {
	seen := map[string]bool{}
	for seed := range uint64(300) {
		seen[describe(fake.PowerCut(rand.New(rand.NewPCG(seed, 0))))] = true
	}
	return seen
}

func expect(t *testing.T, got map[string]bool, want ...string) {
	t.Helper()
	same := len(got) == len(want)
	for _, outcome := range want {
		same = same && got[outcome]
	}
	if !same {
		t.Fatalf("got %v, want %q", got, want)
	}
}

func text(fsys disk.FS, name string) string {
	data, err := disk.ReadFile(fsys, name)
	if err != nil {
		return "-"
	}
	return string(data)
}

func TestFakeAnswersAsTheOSDoes(t *testing.T) {
	base := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		root, err := os.MkdirTemp(base, "")
		must(t, err)
		fake := disk.NewFake()
		must(t, disk.MkdirAll(fake, root))
		names := rapid.SampledFrom([]string{"a", "b", "d/a", "d/b"})
		for step := range 40 {
			name, other := filepath.Join(root, names.Draw(t, "name")), filepath.Join(root, names.Draw(t, "other"))
			flag := os.O_RDWR | rapid.SampledFrom([]int{0, os.O_CREATE, os.O_CREATE | os.O_EXCL, os.O_TRUNC}).Draw(t, "flag")
			action, offset, size := rapid.IntRange(0, 5).Draw(t, "action"), rapid.Int64Range(0, 9000).Draw(t, "offset"), rapid.IntRange(0, 9000).Draw(t, "size")
			run := func(fsys disk.FS) string {
				var err error
				switch dir := filepath.Join(root, "d"); action {
				case 0:
					err = fsys.Mkdir(dir)
				case 1:
					err = errors.Join(fsys.Remove(name), fsys.Remove(dir))
				case 2:
					err = fsys.Rename(name, other)
				default:
					var file disk.File
					if file, err = fsys.OpenFile(name, flag); err == nil {
						_, err = file.WriteAt(bytes.Repeat([]byte{byte('a' + step)}, size), offset)
						if action == 3 {
							err = file.Truncate(int64(size))
						}
						must(t, file.Close())
					}
				}
				entries, _ := fsys.ReadDir(root)
				return fmt.Sprint(err == nil, errors.Is(err, fs.ErrExist), errors.Is(err, fs.ErrNotExist), entries, text(fsys, name), text(fsys, other))
			}
			if got, want := run(fake), run(disk.OS{}); got != want {
				t.Fatalf("fake: %.80q\nreal: %.80q", got, want)
			}
		}
	})
}

func TestLockAdmitsOneHolder(t *testing.T) {
	for name, fsys := range map[string]disk.FS{filepath.Join(t.TempDir(), "lock"): disk.OS{}, "lock": disk.NewFake()} {
		for range 2 {
			lock, err := fsys.Lock(name)
			must(t, err)
			if _, err := fsys.Lock(name); !errors.Is(err, disk.ErrLocked) {
				t.Fatalf("second lock: %v", err)
			}
			must(t, lock.Close())
		}
	}
}

func TestOSFileSyncsAndShowsItsDescriptor(t *testing.T) {
	dir := t.TempDir()
	file := create(t, disk.OS{}, filepath.Join(dir, "f"), []byte("abc"))
	file.StartSync(0, 3)
	must(t, file.Sync())
	raw, _ := disk.OSFile(file)
	if data, err := io.ReadAll(raw); string(data) != "abc" {
		t.Fatalf("read %q, %v", data, err)
	}
	must(t, file.Close())
	if file.Sync() == nil {
		t.Fatal("synced a closed file")
	}
	if usage, err := (disk.OS{}).Usage(dir); usage.Free <= 0 || usage.Total < usage.Free {
		t.Fatalf("usage %+v, %v", usage, err)
	}
}

func TestPowerCutTearsUnsyncedSectorsAndLengths(t *testing.T) {
	fake := disk.NewFake()
	must(t, disk.WriteFile(fake, "f", bytes.Repeat([]byte("o"), 512)))
	file := create(t, fake, "f", bytes.Repeat([]byte("n"), 1024))
	sectors := func(after *disk.Fake) (firsts string) {
		for data := text(after, "f"); data != ""; data = data[512:] {
			firsts += data[:1]
		}
		return firsts
	}
	if got := sectors(fake.PowerCut(nil)); got != "o" {
		t.Fatalf("with no share: %q", got)
	}
	expect(t, outcomes(fake, sectors), "o", "n", "on", "nn", "o\x00", "n\x00")
	must(t, file.Sync())
	expect(t, outcomes(fake, sectors), "nn")
}

func TestRenameIsAtomicAndDurableOnceSynced(t *testing.T) {
	fake := disk.NewFake()
	must(t, errors.Join(disk.MkdirAll(fake, "x/a"), disk.MkdirAll(fake, "x/b")))
	must(t, create(t, fake, "x/a/f", []byte("1")).Sync())
	must(t, fake.Rename("x/a/f", "x/b/f"))
	where := func(after *disk.Fake) string { return text(after, "x/a/f") + text(after, "x/b/f") }
	expect(t, outcomes(fake, where), "--", "1-", "-1")
	must(t, fake.SyncDir("x/b"))
	expect(t, outcomes(fake, where), "-1")
}

func TestFailedSyncLosesTheBytes(t *testing.T) {
	fake := disk.NewFake()
	must(t, disk.WriteFile(fake, "f", []byte("old")))
	file := create(t, fake, "f", []byte("new"))
	fake.SetHook(func(disk.Op, string) error { return syscall.EIO })
	if err := file.Sync(); !errors.Is(err, syscall.EIO) {
		t.Fatalf("sync: %v", err)
	}
	fake.SetHook(nil)
	must(t, file.Sync())
	expect(t, outcomes(fake, func(after *disk.Fake) string { return text(after, "f") }), "old")
}

func TestFullDiskCutsAWriteShort(t *testing.T) {
	fake := disk.NewFake()
	fake.SetCapacity(10)
	file := create(t, fake, "f", []byte("123456"))
	if n, err := file.WriteAt([]byte("abcdefgh"), 4); n != 6 || !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("wrote %d, %v", n, err)
	}
	must(t, fake.Remove("f"))
	if usage, err := fake.Usage("/"); usage != (disk.Usage{Total: 10, Free: 10}) {
		t.Fatalf("usage %+v, %v", usage, err)
	}
}

func TestWriteFileLeavesTheOldOrTheNew(t *testing.T) {
	fake := disk.NewFake()
	must(t, disk.WriteFile(fake, "f", []byte("old")))
	seen := map[string]bool{}
	content := func(after *disk.Fake) string { return text(after, "f") }
	fake.SetHook(func(disk.Op, string) error {
		for outcome := range outcomes(fake, content) {
			seen[outcome] = true
		}
		return nil
	})
	must(t, disk.WriteFile(fake, "f", []byte("newer")))
	expect(t, seen, "old", "newer")
	expect(t, outcomes(fake, content), "newer")
}

func TestVersionIsReadOnlyIfUnderstood(t *testing.T) {
	type identity struct {
		Node string `toml:"node"`
	}
	fake, layout := disk.NewFake(), disk.NewLayout("volume")
	check := func(layout disk.Layout, want error) {
		t.Helper()
		if got, err := disk.ReadVersion[identity](fake, "/", layout); !errors.Is(err, want) || err == nil && got.Node != "n1" {
			t.Fatalf("as %v: got %v, %v; want %v", layout, got, err, want)
		}
	}
	check(layout, fs.ErrNotExist)
	must(t, disk.WriteVersion(fake, "/", layout, identity{"n1"}))
	check(layout, nil)
	check(disk.NewLayout("namenode"), wire.Incompatible)
	for _, level := range []wire.Level{wire.NewestLevel, wire.Level1} { // it is never lowered
		must(t, disk.RaiseFormat(fake, "/", level))
		if got, err := disk.ReadFormat(fake, "/"); got != wire.NewestLevel || err != nil {
			t.Fatalf("the format is %d: %v", got, err)
		}
	}
	check(layout, nil)
	must(t, disk.RaiseFormat(fake, "/", wire.NewestLevel+1))
	check(layout, wire.Incompatible)
	must(t, disk.WriteFile(fake, disk.VersionFile, nil))
	check(layout, wire.Corrupt)
}
