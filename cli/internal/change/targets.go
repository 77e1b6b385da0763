// Package change does the work of the commands that make, delete, move or alter files and directories
// where they are. The native spelling and HDFS's both call it, and so have the same guards.
package change

import (
	"errors"
	"iter"
	"path"
	"strings"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// Targets are the arguments of a command that deletes or changes whatever they name. Every such
// command calls Resolve or Check first, so that a rule about arguments is written once.
type Targets struct {
	Args []string
	// Strict refuses an argument that an unset variable may have left.
	Strict bool
	// DestroysTrees says that whole directories are deleted, and do not go to the trash.
	DestroysTrees bool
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
func (t Targets) Check(j *batch.Job) error {
	if !t.Strict {
		return nil
	}
	for _, typed := range t.Args {
		a, err := j.Parse(typed)
		if err != nil {
			return err
		}
		if what := t.suspicion(a); what != "" {
			return shell.Usagef("`%s': refusing to delete %s; is a variable unset? Nothing was deleted", typed, what)
		}
	}
	return nil
}

// suspicion says what is wrong with an argument that an unset variable may have left.
func (t Targets) suspicion(a batch.Argument) string {
	last := path.Base(a.Typed)
	switch {
	case a.Path == "/":
		return "the root directory"
	case strings.Contains(a.Typed, "//"):
		return "a path with // in it"
	case last == "." || last == "..":
		return "a path that ends in . or .."
	case t.DestroysTrees && a.WantsDir():
		return "for good a path that ends in /"
	}
	return ""
}

func (t Targets) ignores(err error) bool {
	return t.IgnoreMissing && (errors.Is(err, wire.NotFound) || errors.Is(err, wire.NotDirectory))
}
