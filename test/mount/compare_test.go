//go:build linux

package mount

import (
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

var seeds = flag.Uint64("seeds", 3, "how many seeds the comparison with a local directory runs")

// side is a directory, and the files that are open in it.
type side struct {
	dir   string
	files [3]*os.File
	// random has the same seed on both sides.
	random *rand.Rand
}

func TestAMountBehavesAsALocalDirectory(t *testing.T) {
	mounts := onMounts(t, 2)
	if mounts == nil {
		return
	}
	if testing.Short() {
		*seeds = 1
	}
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			compare(t, seed, filepath.Join(mounts[0], fmt.Sprint(seed)), filepath.Join(mounts[1], fmt.Sprint(seed)))
		})
	}
}

func compare(t *testing.T, seed uint64, first, second string) {
	local, mounted := &side{dir: t.TempDir(), random: rand.New(rand.NewPCG(seed, 0))}, &side{dir: first, random: rand.New(rand.NewPCG(seed, 0))}
	check(t, os.Mkdir(first, 0o755))
	var history []string
	same := func(what, got, want string) {
		t.Helper()
		if history = append(history, what+": "+want); got != want {
			t.Fatalf("%s: got %s, want %s, after:\n%q", what, got, want, history[max(len(history)-40, 0):])
		}
	}
	for range 12 {
		for range 40 {
			what, want := local.step()
			_, got := mounted.step()
			same(what, got, want)
		}
		for i, file := range local.files {
			if file != nil {
				same("sync", outcome(nil, mounted.files[i].Sync()), outcome(nil, nil))
			}
		}
		same("the tree", describeTree(t, first), describeTree(t, local.dir))
		// The second mount may remember names for a second, but whatever it opens is up to date.
		for _, name := range []string{"a", "b", "c"} {
			if status, err := os.Lstat(filepath.Join(local.dir, name)); err == nil && status.Mode().IsRegular() {
				same("the second mount's "+name, readAll(filepath.Join(second, name)), readAll(filepath.Join(local.dir, name)))
			}
		}
	}
	for _, file := range slices.Concat(local.files[:], mounted.files[:]) {
		if file != nil {
			check(t, file.Close())
		}
	}
	same("the second mount's tree", describeTree(t, second+"/d"), describeTree(t, local.dir+"/d"))
}

func TestAReaderNeverMissesAFileThatIsBeingReplaced(t *testing.T) {
	for _, mount := range onMounts(t, 1) {
		path := filepath.Join(mount, "f")
		check(t, os.WriteFile(path, []byte("version"), 0o644))
		done := make(chan error, 1)
		go func() {
			var err error
			for i := 0; i < 50 && err == nil; i++ {
				err = errors.Join(os.WriteFile(path+"~", []byte("version"), 0o644), os.Rename(path+"~", path))
			}
			done <- err
		}()
		for len(done) == 0 {
			if content, err := os.ReadFile(path); string(content) != "version" {
				t.Errorf("read %q (%v)", content, err)
			}
		}
		check(t, <-done)
	}
}

// outcome is a result or, in its place, an error's number.
func outcome(result any, err error) string {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	} else if err != nil && !errors.Is(err, io.EOF) {
		return err.Error()
	} else if content, ok := result.([]byte); ok {
		return fmt.Sprintf("%d bytes, %08x", len(content), crc32.ChecksumIEEE(content))
	}
	return fmt.Sprint(result)
}

func readAll(path string) string { return outcome(os.ReadFile(path)) }

func describe(status fs.FileInfo, err error) string {
	if err != nil {
		return outcome(nil, err)
	} else if status.IsDir() {
		return status.Mode().String()
	}
	return fmt.Sprint(status.Mode(), status.Size(), status.Sys().(*syscall.Stat_t).Nlink)
}

func describeTree(t *testing.T, top string) (text string) {
	err := filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path != top {
			if text += path[len(top):] + " " + describe(entry.Info()) + "; "; entry.Type().IsRegular() {
				text += readAll(path) + "; "
			}
		}
		return err
	})
	if !errors.Is(err, fs.ErrNotExist) {
		check(t, err)
	}
	return text
}

func pick[T any](s *side, choices ...T) T { return choices[s.random.IntN(len(choices))] }

func (s *side) anyFile() string { return pick(s, "a", "b", "c", "a", "b", "d/a", "d/e/a", "e/a") }
func (s *side) anyDir() string  { return pick(s, "d", "e", "d/e") }
func (s *side) anySize() int    { return s.random.IntN(pick(s, 10, 9000, 9000, 200_000, 1_500_000)) }

func (s *side) anyBytes() []byte {
	content := make([]byte, 1+s.anySize())
	_, _ = rand.NewChaCha8([32]byte{byte(s.random.Uint32()), byte(s.random.Uint32())}).Read(content)
	return content
}

// step makes one random call, and returns what that was and how it went.
func (s *side) step() (what, result string) {
	slot := s.random.IntN(len(s.files))
	if s.random.IntN(3) == 0 {
		return s.useName()
	} else if s.files[slot] != nil {
		what, result = s.useFile(&s.files[slot])
		return fmt.Sprint(what, " on ", slot), result
	}
	name := s.anyFile()
	flags := pick(s, os.O_RDWR, os.O_RDWR, os.O_RDWR|os.O_APPEND, os.O_WRONLY, os.O_RDONLY) | pick(s, 0, os.O_CREATE, os.O_CREATE, os.O_CREATE|os.O_TRUNC, os.O_CREATE|os.O_EXCL)
	file, err := os.OpenFile(filepath.Join(s.dir, name), flags, 0o666)
	s.files[slot] = file
	return fmt.Sprintf("open %s with %#o as %d", name, flags, slot), outcome(nil, err)
}

func (s *side) useName() (what, result string) {
	name, other, dir, otherDir := s.anyFile(), s.anyFile(), s.anyDir(), s.anyDir()
	at := func(name string) string { return filepath.Join(s.dir, name) }
	switch s.random.IntN(12) {
	case 0, 1:
		return "mkdir " + dir, outcome(nil, os.Mkdir(at(dir), 0o777))
	case 2:
		return "rmdir " + dir, outcome(nil, syscall.Rmdir(at(dir)))
	case 3:
		return "rename " + dir + " " + otherDir, outcome(nil, syscall.Rename(at(dir), at(otherDir)))
	case 4, 5:
		return "rename " + name + " " + other, outcome(nil, syscall.Rename(at(name), at(other)))
	case 6:
		return "unlink " + name, outcome(nil, syscall.Unlink(at(name)))
	case 7:
		size := s.anySize()
		return fmt.Sprint("truncate ", name, " ", size), outcome(nil, os.Truncate(at(name), int64(size)))
	case 8:
		return "chmod " + name, outcome(nil, os.Chmod(at(name), 0o600|fs.FileMode(s.random.IntN(0o200))))
	case 9:
		return "link l to " + name, outcome(nil, errors.Join(os.RemoveAll(at("l")), os.Symlink(name, at("l"))))
	case 10:
		return "read l", readAll(at("l"))
	}
	return "stat " + name, describe(os.Lstat(at(name)))
}

func (s *side) useFile(slot **os.File) (what, result string) {
	file, offset := *slot, s.anySize()
	switch s.random.IntN(13) {
	case 0, 1, 2:
		content := s.anyBytes()
		return fmt.Sprint("write ", len(content)), outcome(file.Write(content))
	case 3, 4:
		content := s.anyBytes()
		return fmt.Sprint("write ", len(content), " at ", offset), outcome(syscall.Pwrite(int(file.Fd()), content, int64(offset)))
	case 5, 6:
		content := make([]byte, s.anySize())
		n, err := file.ReadAt(content, int64(offset))
		return fmt.Sprint("read ", len(content), " at ", offset), outcome(content[:n], err)
	case 7:
		return fmt.Sprint("truncate ", offset), outcome(nil, file.Truncate(int64(offset)))
	case 8:
		return "sync", outcome(nil, file.Sync())
	case 9:
		return "stat", describe(file.Stat())
	case 10:
		return fmt.Sprint("write through a mapping at ", offset), outcome(nil, writeMapped(file, offset, s.anyBytes()))
	}
	*slot = nil
	return "close", outcome(nil, file.Close())
}

func writeMapped(file *os.File, offset int, content []byte) error {
	status, err := file.Stat()
	if err != nil {
		return err
	}
	mapped, err := unix.Mmap(int(file.Fd()), 0, int(status.Size()), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return err
	}
	copy(mapped[offset%len(mapped):], content)
	return unix.Munmap(mapped)
}
