package transfer

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"dfsctl/wire"
)

func listed(t *testing.T, dir, name string) Entry {
	t.Helper()
	entry, _ := LocalSource{}.describe(&Entry{Path: dir}, name)
	if entry.ID == 0 {
		t.Fatalf("%s is not in %s", name, dir)
	}
	return entry
}

func TestALargeDirectoryIsListedInOrderInPasses(t *testing.T) {
	files := map[string]string{}
	var want []string
	for i := range 1500 {
		files[fmt.Sprint(i)], want = "", append(want, fmt.Sprint(i))
	}
	slices.Sort(want)
	dir := makeTree(t, files)
	for _, limit := range []int{100, 499, 1500} {
		got := []string{""}
		for more := true; more; {
			names, err := namesAfter(&Entry{Path: dir}, got[len(got)-1], limit)
			must(t, err)
			got, more = append(got, names...), len(names) == limit
		}
		if !slices.Equal(got[1:], want) {
			t.Errorf("in passes of %d: got %d names, out of order or incomplete", limit, len(got)-1)
		}
	}
}

func TestADirectoryThatBecomesALinkIsNotFollowed(t *testing.T) {
	root := makeTree(t, map[string]string{"dir/sub/x": "old"})
	target := &LocalTarget{Root: root, Overwrite: true, Rules: Rules{Preserve: true}}
	sub, x := listed(t, root+"/dir", "sub"), listed(t, root+"/dir/sub", "x")
	outside := t.TempDir() + "/dir"
	must(t, os.Rename(root+"/dir", outside))
	must(t, os.Symlink(outside, root+"/dir"))
	_, storeErr := target.Store(t.Context(), Task{From: x, To: x.Path}, strings.NewReader("new"))
	_, makeErr := target.MakeDir(t.Context(), Task{From: sub, To: sub.Path + "/new"})
	for call, err := range map[string]error{
		"Store":   storeErr,
		"MakeDir": makeErr,
		"Finish":  target.Finish(t.Context(), Task{From: x, To: x.Path}),
		"Unlock":  target.Unlock(t.Context(), sub),
		"Remove":  target.Remove(t.Context(), x),
	} {
		if !errors.Is(err, errLinkInTheWay) {
			t.Errorf("%s: got %v", call, err)
		}
	}
	wantTree(t, outside, map[string]string{"sub/x": "old"})
}

func TestNothingOutsideTheRootIsTouched(t *testing.T) {
	top := makeTree(t, map[string]string{"root/x": "", "beside": "kept"})
	target, beside := &LocalTarget{Root: top + "/root"}, listed(t, top, "beside")
	for _, beside.Path = range []string{top + "/beside", top + "/root/../beside", top + "/root/..", "beside"} {
		if err := target.Remove(t.Context(), beside); !errors.Is(err, errOutside) {
			t.Errorf("%s: got %v", beside.Path, err)
		}
	}
}

func TestRemoveTakesLinksButNotWhatTheyLeadTo(t *testing.T) {
	root, outside := makeTree(t, map[string]string{"tree/locked/x": ""}), makeTree(t, map[string]string{"x": "kept"})
	must(t, os.Symlink(outside, root+"/link"))
	must(t, os.Symlink(outside, root+"/tree/link"))
	must(t, os.Chmod(root+"/tree/locked", 0o500))
	for _, name := range []string{"link", "tree"} {
		must(t, (&LocalTarget{Root: root}).Remove(t.Context(), listed(t, root, name)))
	}
	must(t, os.Remove(root))
	wantTree(t, outside, map[string]string{"x": "kept"})
}

func TestRemoveSparesAReplacementAndAPartInUse(t *testing.T) {
	root := makeTree(t, map[string]string{"f": "old", "g": "new"})
	target, old := &LocalTarget{Root: root}, listed(t, root, "f")
	must(t, os.Rename(root+"/g", root+"/f"))
	if target.Remove(t.Context(), old) == nil {
		t.Error("removing a file that was replaced did not fail")
	}
	finish, err := target.Store(t.Context(), fileTo(root+"/h", 1), strings.NewReader("h"))
	must(t, err)
	parts, _ := filepath.Glob(root + "/.dfsctl-*")
	must(t, target.Remove(t.Context(), listed(t, root, filepath.Base(parts[0]))))
	must(t, finish())
	wantTree(t, root, map[string]string{"f": "new", "h": "h"})
}

func TestReadersShareABandwidth(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limit, start, done := NewBandwidth(1000), time.Now(), make(chan int64)
		for range 4 {
			go func() {
				n, _ := io.Copy(io.Discard, limit.Limit(t.Context(), strings.NewReader(strings.Repeat("x", 2500))))
				done <- n
			}()
		}
		total := <-done + <-done + <-done + <-done
		if took := time.Since(start); total != 10000 || took.Round(time.Second) != 10*time.Second {
			t.Errorf("%d bytes took %v", total, took)
		}
	})
}

// A disk that ignores case answers so for "docs" when it holds "Docs".
func TestAPlannedCopyTakesNoNameThatItsListingLacked(t *testing.T) {
	root := makeTree(t, map[string]string{"docs/x": "old"})
	docs, target := Task{To: root + "/docs"}, &LocalTarget{Root: root, Overwrite: true, Planned: true}
	if old, err := (&LocalTarget{Root: root}).MakeDir(t.Context(), docs); old == nil {
		t.Errorf("an unplanned copy did not merge: %v", err)
	}
	if _, err := target.MakeDir(t.Context(), docs); !errors.Is(err, errTaken) {
		t.Errorf("the directory: got %v", err)
	}
	if _, err := target.Store(t.Context(), fileTo(root+"/docs/x", 3), strings.NewReader("new")); !errors.Is(err, errTaken) {
		t.Errorf("the file: got %v", err)
	}
	first, err := target.Store(t.Context(), fileTo(root+"/y", 1), strings.NewReader("1"))
	must(t, err)
	second, err := target.Store(t.Context(), fileTo(root+"/y", 1), strings.NewReader("2"))
	must(t, err)
	if must(t, first()); !errors.Is(second(), errTaken) {
		t.Error("of two files under way, the second replaced the first")
	}
	wantTree(t, root, map[string]string{"docs/x": "old", "y": "1"})
}

func TestAFileThatIsEditedWhileItsReplacementIsFetchedStays(t *testing.T) {
	root := makeTree(t, map[string]string{"f": "old"})
	task := fileTo(root+"/f", 3)
	task.Old = new(listed(t, root, "f"))
	finish, err := (&LocalTarget{Root: root, Overwrite: true, Planned: true}).Store(t.Context(), task, strings.NewReader("new"))
	must(t, err)
	must(t, os.WriteFile(root+"/f", []byte("edited"), 0o644))
	if err := finish(); !errors.Is(err, errTouched) {
		t.Errorf("got %v", err)
	}
	wantTree(t, root, map[string]string{"f": "edited"})
}

func TestAPartIsNeverMoreOpenThanItsFile(t *testing.T) {
	for name, c := range map[string]struct{ source, old wire.Mode }{"new": {0o600, 0}, "other group": {0o640, 0}, "replacement": {0o644, 0o600}} {
		root := t.TempDir()
		if c.old != 0 {
			must(t, os.WriteFile(root+"/f", nil, c.old.Std()))
		}
		task := fileTo(root+"/f", 1)
		task.From.Mode, task.From.Group = c.source, "elsewhere"
		finish, err := (&LocalTarget{Root: root, Overwrite: true, Rules: Rules{Limit: true}}).Store(t.Context(), task, strings.NewReader("x"))
		must(t, err)
		parts, _ := filepath.Glob(root + "/.dfsctl-*")
		part := listed(t, root, filepath.Base(parts[0]))
		if must(t, finish()); part.Mode != 0o600 || listed(t, root, "f").Mode != 0o600 {
			t.Errorf("%s: the part had %o, and the file has %o", name, part.Mode, listed(t, root, "f").Mode)
		}
	}
}

func TestADirectoryOfTheSourceThatBecomesALinkIsNotFollowed(t *testing.T) {
	root, outside := makeTree(t, map[string]string{"dir/sub/x": "mine"}), makeTree(t, map[string]string{"sub/x": "secret"})
	var source LocalSource
	onlyIn := func(dir Entry) (entry Entry, err error) {
		for entry, err = range source.List(t.Context(), dir) {
			break
		}
		return entry, err
	}
	entries := []Entry{{Path: root}}
	for i := range 3 {
		entry, err := onlyIn(entries[i])
		must(t, err)
		entries = append(entries, entry)
	}
	must(t, os.RemoveAll(root+"/dir"))
	must(t, os.Symlink(outside, root+"/dir"))
	for _, dir := range entries[1:3] {
		if entry, err := onlyIn(dir); err == nil {
			t.Errorf("%s was listed", entry.Path)
		}
	}
	if _, _, err := source.Open(t.Context(), entries[3]); !errors.Is(err, errChanged) {
		t.Errorf("opening the file: got %v", err)
	}
}

func TestAFileIsClosedBeforeItChangesItsGroup(t *testing.T) {
	if !MayGiveLocalGroup("4711") {
		t.Skip("it needs root")
	}
	root := makeTree(t, map[string]string{"f": "secret"})
	must(t, os.Chmod(root+"/f", 0o640))
	old := listed(t, root, "f")
	task := Task{From: old, To: old.Path, Old: &old}
	task.From.Group, task.From.Mode = "4711", 0o600
	task.From.ACL = wire.ACL{{Kind: wire.ACLUser, Access: 6}, {Kind: wire.ACLUser, Name: "no such user"}, {Kind: wire.ACLGroup}, {Kind: wire.ACLMask}, {Kind: wire.ACLOther}}
	var meanwhile Entry // the unknown user is told of between the change of group and that of mode
	rules := Rules{Preserve: true, Owners: true, MayGiveGroup: MayGiveLocalGroup, Unkept: func(string, error) { meanwhile = listed(t, root, "f") }}
	must(t, (&LocalTarget{Root: root, Rules: rules}).Finish(t.Context(), task))
	if meanwhile.Mode != 0o600 {
		t.Errorf("it had the mode %o with the group %s", meanwhile.Mode, meanwhile.Group)
	}
}

func TestOriginsAreKeptInAFolderOfTheUsersOwn(t *testing.T) {
	self, err := user.Current()
	if err != nil {
		t.Skip(err)
	}
	t.Setenv("XDG_CACHE_HOME", "")
	wantIn := func(home, want string) {
		t.Helper()
		t.Setenv("HOME", home)
		if origins := UserOrigins(); origins == nil || !strings.HasPrefix(origins.dir, want) {
			t.Errorf("with HOME=%s: got %+v, want them in %s", home, origins, want)
		}
	}
	home := t.TempDir()
	wantIn(home, home)
	if !isOwnFolder(self.HomeDir) {
		t.Skip("this user has no home")
	}
	wantIn("", self.HomeDir)
	if os.Geteuid() == 0 { // as under sudo -E
		must(t, os.Chown(home, 4711, -1))
		wantIn(home, self.HomeDir)
	}
}
