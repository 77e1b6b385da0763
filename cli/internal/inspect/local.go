package inspect

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/glob"
	"dfsctl/cli/internal/transfer"
	"dfsctl/cli/shell"
)

// What is here looks at local files as Hadoop's shell does: it follows links, and shows paths as file: URLs.

func statLocal(path string) (batch.Item, error) {
	info, err := os.Stat(path)
	if err != nil {
		return batch.Item{}, transfer.LocalError(err)
	}
	item := batch.Item{Place: batch.Place{Path: path, Shown: "file://" + path}, FileStatus: transfer.LocalStatus(info)}
	item.Replication = 1
	return item, nil
}

// MatchLocal returns the file at an absolute path or, if there is none, those that it matches as a glob.
func MatchLocal(path string) (found []batch.Item, err error) {
	item, err := statLocal(filepath.Clean(path))
	if err == nil {
		return []batch.Item{item}, nil
	}
	paths := []string{"/"}
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' }) {
		if paths = matchesBelow(paths, name); len(paths) == 0 {
			return nil, err
		}
	}
	for _, path := range paths {
		if item, err := statLocal(path); err == nil {
			found = append(found, item)
		}
	}
	if len(found) == 0 {
		return nil, err
	}
	return found, nil
}

func matchesBelow(dirs []string, name string) (paths []string) {
	pattern, err := glob.Compile(name)
	for _, dir := range dirs {
		if err != nil || !glob.IsPattern(name) {
			paths = append(paths, filepath.Join(dir, name))
			continue
		}
		entries, _ := os.ReadDir(dir) // what cannot be listed has no matches
		for _, entry := range entries {
			if pattern.Match(entry.Name()) {
				paths = append(paths, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return paths
}

// ListLocal is List for one local file or directory. It goes below no link that it finds.
func ListLocal(j *shell.Job, top batch.Item, o ListOptions) error {
	l := newLister(&batch.Job{Job: *j}, o)
	defer l.table.Flush()
	if !top.Dir || o.Itself {
		l.print(top)
		return nil
	}
	return l.listLocal(top)
}

func (l *lister) listLocal(dir batch.Item) error {
	entries, err := os.ReadDir(dir.Path)
	items, realDirs := []batch.Item{}, map[string]bool{}
	for _, entry := range entries {
		if item, err := statLocal(filepath.Join(dir.Path, entry.Name())); err == nil { // Hadoop leaves out a link that leads nowhere
			items, realDirs[item.Path] = append(items, item), entry.IsDir()
		}
	}
	if len(items) > 0 && !l.Recursive && !l.PathsOnly {
		l.Printf("Found %d items\n", len(items))
	}
	for item := range l.arrange(slices.Values(items)) {
		if l.print(item); l.Recursive && realDirs[item.Path] && !l.Stopped() {
			l.Report(item.Shown, transfer.LocalError(l.listLocal(item)))
		}
	}
	return err
}

// TestLocal is Test for a local path.
func TestLocal(path string, asked func(Question) bool) error {
	q, err := theQuestion(asked)
	if err != nil {
		return err
	}
	found, err := MatchLocal(path)
	if err != nil || slices.ContainsFunc(found, func(item batch.Item) bool { return !q.holdsLocally(item) }) {
		return shell.ExitFailed
	}
	return nil
}

func (q Question) holdsLocally(item batch.Item) bool {
	if q.holds != nil {
		return q.holds(item)
	}
	return unix.Access(item.Path, uint32(q.access)) == nil
}
