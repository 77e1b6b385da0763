package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"dfsctl/cli/internal/progress"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func makeTree(t *testing.T, files map[string]string) string {
	root := t.TempDir()
	for name, content := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o644))
	}
	return root
}

func wantTree(t *testing.T, root string, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(root, name))
		got[name] = string(content)
		return err
	}))
	if !maps.Equal(got, want) {
		t.Errorf("got %.200q, want %.200q", got, want)
	}
}

func fileTo(path string, size int64) Task {
	return Task{From: Entry{FileStatus: wire.FileStatus{Size: size, Mode: 0o644}}, To: path}
}

// copyTree returns the failures by base name.
func copyTree(t *testing.T, target Target, from, to string) (Totals, map[string]error) {
	var mu sync.Mutex
	failures := map[string]error{}
	fail := func(path string, err error) {
		mu.Lock()
		defer mu.Unlock()
		failures[filepath.Base(path)] = err
	}
	if local, ok := target.(*LocalTarget); ok {
		local.Root = to
	}
	top, err := LocalSource{}.Stat(from)
	must(t, err)
	c := Copier{Source: LocalSource{}, Target: target, Meter: progress.Start(nil, "", text.Size), ReadFailed: fail, WriteFailed: fail}
	return c.Run(t.Context(), []Task{{From: top, To: to}}), failures
}

func TestCopiesATreeWithItsTimes(t *testing.T) {
	files := map[string]string{strings.Repeat("deep/", 2*maxWalkers) + "large": strings.Repeat("x", 9<<20), "empty": ""}
	for i := range maxUnfinished + 50 {
		files[fmt.Sprintf("d%d/%d", i%20, i)] = fmt.Sprint(i)
	}
	from, to, old := makeTree(t, files), t.TempDir(), time.Unix(1e9, 0)
	must(t, os.Chtimes(from+"/d3", old, old))
	totals, failures := copyTree(t, &LocalTarget{Rules: Rules{Preserve: true}}, from, to)
	if len(failures) > 0 || totals.Files != int64(len(files)) {
		t.Errorf("copied %+v, with failures %v", totals, failures)
	}
	wantTree(t, to, files)
	if info, err := os.Stat(to + "/d3"); err != nil || !info.ModTime().Equal(old) {
		t.Errorf("the directory's time was not kept: %v, %v", info, err)
	}
}

func TestWhatCannotBeStoredIsNamedAndTheRestCopied(t *testing.T) {
	from, to := makeTree(t, map[string]string{"good": "1", ".snapshot/x": "2"}), t.TempDir()
	must(t, syscall.Mkfifo(from+"/pipe", 0o600))
	_, failures := copyTree(t, &LocalTarget{}, from, to)
	for _, name := range []string{"pipe", ".snapshot"} {
		if !errors.Is(failures[name], wire.Invalid) {
			t.Errorf("%s: got %v", name, failures[name])
		}
	}
	wantTree(t, to, map[string]string{"good": "1"})
}

func TestLinksInTheTargetAreNotFollowed(t *testing.T) {
	from, to := makeTree(t, map[string]string{"dir/x": "new", "file": "new"}), t.TempDir()
	outside := makeTree(t, map[string]string{"x": "old"})
	must(t, os.Symlink(outside, to+"/dir"))
	must(t, os.Symlink(outside+"/x", to+"/file"))
	if _, failures := copyTree(t, &LocalTarget{Overwrite: true}, from, to); len(failures) != 1 || failures["dir"] == nil {
		t.Errorf("got failures %v", failures)
	}
	wantTree(t, outside, map[string]string{"x": "old"})
	wantTree(t, to, map[string]string{"file": "new"})
}

func TestAFailedStoreLeavesTheOldFileAlone(t *testing.T) {
	old := map[string]string{"f": "old"}
	dir := makeTree(t, old)
	target := &LocalTarget{Root: dir, Overwrite: true}
	broken := io.MultiReader(strings.NewReader("part"), iotest.ErrReader(wire.Corrupt))
	if _, err := target.Store(t.Context(), fileTo(dir+"/f", 9), broken); !errors.Is(err, wire.Corrupt) {
		t.Errorf("got %v", err)
	}
	ctx, interrupt := context.WithCancel(t.Context())
	finish, err := target.Store(ctx, fileTo(dir+"/f", 3), strings.NewReader("new"))
	must(t, err)
	if interrupt(); finish() == nil {
		t.Error("an interrupted file was published")
	}
	wantTree(t, dir, old)
}

func TestAFileThatAppearsMeanwhileIsNotOverwritten(t *testing.T) {
	dir := t.TempDir()
	finish, err := (&LocalTarget{Root: dir}).Store(t.Context(), fileTo(dir+"/f", 4), strings.NewReader("ours"))
	must(t, err)
	must(t, os.WriteFile(dir+"/f", []byte("theirs"), 0o644))
	if err := finish(); !errors.Is(err, wire.Exists) {
		t.Errorf("got %v", err)
	}
	wantTree(t, dir, map[string]string{"f": "theirs"})
}

func TestASourceThatChangesFails(t *testing.T) {
	for name, change := range map[string]func(path string) error{
		"shrinks":   func(path string) error { return os.Truncate(path, 2) },
		"rewritten": func(path string) error { return os.WriteFile(path, []byte("CONTENT"), 0o644) },
	} {
		path := makeTree(t, map[string]string{"f": "content"}) + "/f"
		must(t, os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)))
		content, _, err := LocalSource{}.Open(t.Context(), Entry{Path: path})
		must(t, err)
		must(t, change(path))
		if _, err := io.ReadAll(content); !errors.Is(err, errChanged) {
			t.Errorf("%s: got %v", name, err)
		}
		content.Close()
	}
}

func TestASourceThatGrowsIsReadAsItWasOpened(t *testing.T) {
	for _, c := range []struct {
		source LocalSource
		now    string
		want   error
	}{
		{LocalSource{}, "content and more", nil},
		{LocalSource{}, "CONtent and more", errChanged},
		{LocalSource{AtRest: true}, "content and more", errChanged},
	} {
		path := makeTree(t, map[string]string{"f": "content"}) + "/f"
		content, _, err := c.source.Open(t.Context(), Entry{Path: path})
		must(t, err)
		_, err = io.ReadFull(content, make([]byte, 3))
		must(t, err)
		must(t, os.WriteFile(path, []byte(c.now), 0o644))
		if rest, err := io.ReadAll(content); !errors.Is(err, c.want) || err == nil && string(rest) != "tent" {
			t.Errorf("%+v: got %q, %v", c, rest, err)
		}
		content.Close()
	}
}

// caseless is a disk that ignores case.
type caseless struct{ *LocalTarget }

func (c caseless) Store(ctx context.Context, file Task, content io.Reader) (func() error, error) {
	file.To = ParentOf(file.To) + fold(filepath.Base(file.To))
	return c.LocalTarget.Store(ctx, file, content)
}

func (caseless) confuses(_, first, second string) bool { return fold(first) == fold(second) }

func TestNamesThatADiskTakesForOneAreNotBothWritten(t *testing.T) {
	files := map[string]string{"README": "1", "readme": "2", "e\u0301": "3", "\u00e9": "4", "other": "5"}
	from, to := makeTree(t, files), t.TempDir()
	if made, _ := os.ReadDir(from); len(made) < len(files) {
		t.Skip("this disk cannot hold the source")
	}
	_, failures := copyTree(t, caseless{&LocalTarget{Root: to, Overwrite: true}}, from, to)
	if len(failures) != 2 || failures["readme"] == nil || failures["\u00e9"] == nil {
		t.Errorf("got failures %v", failures)
	}
	wantTree(t, to, map[string]string{"readme": "1", "\u00e9": "3", "other": "5"})

	// The source could be made, so this disk tells the names apart.
	to = t.TempDir()
	if _, failures := copyTree(t, &LocalTarget{Overwrite: true}, from, to); len(failures) > 0 {
		t.Errorf("got failures %v", failures)
	}
	wantTree(t, to, files)
}

func TestNamesThatWouldEscapeAreRefused(t *testing.T) {
	for name, safe := range map[string]bool{"": false, ".": false, "..": false, "../x": false, "/etc": false, "...": true, `a\b`: true} {
		if (CheckName(name) == nil) != safe {
			t.Errorf("%q: want safe = %v", name, safe)
		}
	}
}

func TestOverwritingSparesWhatIsNoFile(t *testing.T) {
	from, to := makeTree(t, map[string]string{"pipe": "new"}), t.TempDir()
	must(t, syscall.Mkfifo(to+"/pipe", 0o600))
	if _, failures := copyTree(t, &LocalTarget{Overwrite: true}, from, to); failures["pipe"] == nil {
		t.Error("no failure was reported")
	}
	wantTree(t, to, map[string]string{})
}
