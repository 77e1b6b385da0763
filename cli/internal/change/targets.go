// Package change does the work of the commands that make, delete, move or alter files and directories
// where they are. The native spelling and HDFS's both call it, and so have the same guards.
package change

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"os"
	"path"
	"slices"
	"strings"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/glob"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// Targets are the arguments of a command that deletes or changes whatever they name. Every such
// command calls Resolve or Check first, so that a rule about arguments is written once.
//
// The rules look for what an unset variable leaves: "$DIR/*" becomes "/*", and "/data/$DAY/" becomes "/data//".
type Targets struct {
	Args []string
	// Verb is what the command does, as in "delete". The default is "change".
	Verb string
	// Deletes says that files, or parts of them, are taken away.
	Deletes bool
	// Trees says that all below a directory is reached too.
	Trees bool
	// Final says that what is deleted does not go to the trash.
	Final bool
	// ByName says that only entries with certain names are picked.
	ByName bool
	// Unlinks says that names are taken away, so that a symbolic link stands for itself.
	Unlinks bool
	// Strict refuses /, and a path that ends in . or .., as rm(1) does.
	Strict bool
	// IgnoreMissing passes over an argument that names nothing.
	IgnoreMissing bool
}

// Resolve checks every argument before anything is changed, and then yields all that they name.
func (t Targets) Resolve(j *batch.Job) (iter.Seq[batch.Item], error) {
	if err := t.Check(j); err != nil {
		return nil, err
	}
	return j.EachExcept(t.Args, t.ignores), nil
}

// Check is the first half of Resolve, for a command that matches its arguments in a way of its own.
// From then on, the job reads globs strictly.
func (t Targets) Check(j *batch.Job) error {
	j.StrictGlobs, j.KeepLinks = true, j.KeepLinks || t.Unlinks
	var sweep string
	var paths []string
	for _, typed := range t.Args {
		a, err := j.Parse(typed)
		if err != nil {
			return err
		}
		if what, meant := t.suspicion(a, func() bool { return namesMany(j, typed, a) }); what != "" {
			return t.refusal(typed, what, meant)
		}
		if err := t.checkSlashAfterLink(j, typed, a); err != nil {
			return err
		}
		if reach := cmp.Or(t.reach(a, !j.NoGlob), t.reachThroughLinks(j, a)); reach != "" && sweep == "" {
			sweep = fmt.Sprintf("%s, which is what `%s' names", reach, typed)
		}
		paths = append(paths, a.Path)
	}
	if sweep == "" && coversLocalRoot(paths) {
		sweep = "all that your shell made of /*"
	}
	if sweep == "" || t.ByName && !t.Final {
		return nil
	}
	return j.Confirm(j.Ctx, t.verb()+" "+sweep+" (is a variable unset?)")
}

func (t Targets) verb() string { return cmp.Or(t.Verb, "change") }

func (t Targets) undone() string {
	if t.Deletes {
		return "deleted"
	}
	return "changed"
}

// checkSlashAfterLink refuses "link/", which to some means the link, and to others all in its directory.
func (t Targets) checkSlashAfterLink(j *batch.Job, typed string, a batch.Argument) error {
	if !t.Unlinks || !a.WantsDir() {
		return nil
	}
	if status, _ := j.DFS.Lstat(j.Ctx, a.Path); !status.IsLink() { // the command meets the same error, and reports it
		return nil
	}
	advice := "for the link, write " + a.Shown
	if end, err := j.DFS.Resolve(j.Ctx, a.Path); err == nil {
		advice += ", and for what it leads to, " + end
	}
	return shell.Advised{Reason: shell.Usagef("`%s': refusing to %s a symbolic link that ends in /. Nothing was %s", typed, t.verb(), t.undone()), Advice: advice}
}

// reachThroughLinks is reach for where an argument leads.
func (t Targets) reachThroughLinks(j *batch.Job, a batch.Argument) string {
	if !glob.IsPattern(a.Typed) && (!t.Trees || j.KeepLinks && !a.WantsDir()) {
		return ""
	}
	return t.reach(a.Under(func(dir string) string {
		end, _ := j.DFS.Resolve(j.Ctx, dir) // the command meets the same error, and reports it
		return cmp.Or(end, dir)
	}), !j.NoGlob)
}

func (t Targets) refusal(typed, what, meant string) error {
	err := shell.Usagef("`%s': refusing to %s; is a variable unset? Nothing was %s", typed, what, t.undone())
	if meant == "" {
		return err
	}
	return shell.Advised{Reason: err, Advice: "if you mean " + meant + ", write that"}
}

// suspicion says what is refused about an argument, and the path that may be meant. It calls many only if it must.
func (t Targets) suspicion(a batch.Argument, many func() bool) (what, meant string) {
	last := path.Base(a.Typed)
	switch {
	case t.Strict && a.Path == "/":
		return t.verb() + " the root directory", ""
	case strings.Contains(a.Typed, "//") && (t.Deletes || many()):
		return t.verb() + " a path with // in it", a.Shown
	case t.Strict && (last == "." || last == ".."):
		return t.verb() + " a path that ends in . or ..", a.Path
	case t.Final && t.Trees && a.Path != "/" && strings.HasSuffix(a.Typed, "/"):
		return "delete for good a path that ends in /", a.Shown
	}
	return "", ""
}

// namesMany reports whether an argument is a directory or a glob. The // in "$DIR/file" harms nobody.
func namesMany(j *batch.Job, typed string, a batch.Argument) bool {
	items, _ := j.Match(typed) // the command meets the same error, and reports it
	return slices.ContainsFunc(items, func(found batch.Item) bool { return found.Dir || found.Path != a.Path })
}

// reach says what an argument covers, if that is so much that the user is asked.
func (t Targets) reach(a batch.Argument, globs bool) string {
	switch {
	case t.Trees && a.Path == "/", globs && a.Indiscriminate("/"):
		return "everything under /"
	case t.Trees && a.Path == batch.Homes && a.WantsDir(), (t.Trees || t.Final) && globs && a.Indiscriminate(batch.Homes):
		return "every user's home"
	}
	return ""
}

// coversLocalRoot reports whether paths have every directory in this machine's root, as an unquoted $DIR/* does.
func coversLocalRoot(paths []string) bool {
	const fewestInARoot = 4
	if len(paths) < fewestInARoot {
		return false
	}
	entries, _ := os.ReadDir("/") // a shell could not have listed it either
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !e.IsDir() || strings.HasPrefix(e.Name(), ".") })
	return len(entries) >= fewestInARoot && !slices.ContainsFunc(entries, func(e os.DirEntry) bool { return !slices.Contains(paths, "/"+e.Name()) })
}

func (t Targets) ignores(err error) bool {
	return t.IgnoreMissing && (errors.Is(err, wire.NotFound) || errors.Is(err, wire.NotDirectory))
}
