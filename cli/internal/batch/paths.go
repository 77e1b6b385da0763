package batch

import (
	"path"
	"strings"

	"dfsctl/cli/internal/glob"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

const (
	// Homes is the directory that holds users' home directories.
	Homes = "/user"
	// HomeMode is the mode of a new home directory.
	HomeMode wire.Mode = 0o700
)

// Place is a path in the cluster.
type Place struct {
	Path  string // absolute and clean
	Shown string // in the form that the user typed: absolute, relative or a URL
}

func (p Place) child(name string) Place {
	shown := strings.TrimSuffix(p.Shown, "/") + "/" + name
	return Place{wire.JoinPath(p.Path, name), shown}
}

// Item is a file, directory or link that exists.
type Item struct {
	Place
	wire.FileStatus
	// Unmade marks a home directory that does not exist yet, and passes for an empty one.
	Unmade bool
	// real is the path without links, if it is known. See Anchor.
	real string
}

// Child returns an entry of the directory i.
func (i Item) Child(status wire.FileStatus) Item {
	child := Item{Place: i.child(status.Name), FileStatus: status}
	if i.real != "" {
		child.real = wire.JoinPath(i.real, status.Name)
	}
	return child
}

// JSON returns i as --json shows it.
func (i Item) JSON() shell.FileJSON { return shell.DescribeFile(i.Path, i.FileStatus) }

// Argument is a path as the user typed it.
type Argument struct {
	Place
	Prefix string // the scheme and authority of a URL
	Typed  string // the rest
	home   string
}

// ErrEmptyPath refuses an empty argument.
var ErrEmptyPath = shell.ErrEmpty("a path")

// Parse reads an argument, and asks the cluster nothing.
func (j *Job) Parse(text string) (Argument, error) {
	if text == "" {
		return Argument{}, ErrEmptyPath
	}
	typed, err := j.Cluster.StripURL(text)
	return NewArgument(text, typed, j.home), err
}

// NewArgument returns the argument text, which is typed once a URL's scheme and authority are taken off.
func NewArgument(text, typed, home string) Argument {
	a := Argument{Typed: typed, home: home, Prefix: strings.TrimSuffix(text, typed)}
	a.Path = path.Clean(typed)
	a.Shown = a.Prefix + a.Path
	if a.Relative() {
		a.Path = path.Join(home, typed)
	}
	return a
}

// Relative reports whether a starts at the home directory.
func (a Argument) Relative() bool { return !path.IsAbs(a.Typed) }

// WantsDir reports whether a is written so that it can only be a directory.
func (a Argument) WantsDir() bool { return SpellsDir(a.Typed) }

// SpellsDir reports whether a path is written so that it can only be a directory.
func SpellsDir(typed string) bool {
	last := typed[strings.LastIndexByte(typed, '/')+1:]
	return last == "" || last == "." || last == ".."
}

// Pattern is the absolute glob that a stands for.
func (a Argument) Pattern() string {
	if a.Relative() {
		return path.Join(glob.Quote(a.home), a.Typed)
	}
	return a.Path
}

// Under returns a as if the directories that it names before any wildcard were where resolve says.
func (a Argument) Under(resolve func(dir string) string) Argument {
	dir := a.Path
	for glob.IsPattern(dir) {
		dir = path.Dir(dir)
	}
	a.Path = path.Join(resolve(dir), a.Path[len(dir):])
	a.Typed = a.Path + "/"[:len(a.Typed)-len(strings.TrimSuffix(a.Typed, "/"))]
	return a
}

// Indiscriminate reports whether a is a glob that spells out no name from dir down, as /* does from the root.
func (a Argument) Indiscriminate(dir string) bool {
	below, inside := strings.CutPrefix(a.Pattern(), strings.TrimSuffix(dir, "/")+"/")
	pattern, err := glob.CompileStrict("/" + below)
	return inside && err == nil && pattern.Indiscriminate()
}

// Spell shows a path that a matched in a's own form.
func (a Argument) Spell(match string) Place {
	if inside, ok := strings.CutPrefix(match, a.home+"/"); ok && a.Relative() {
		return Place{match, inside}
	}
	return Place{match, a.Prefix + match}
}

// OrHome returns args or, if there are none, the home directory.
func OrHome(args []string) []string {
	if len(args) == 0 {
		return []string{"."}
	}
	return args
}
