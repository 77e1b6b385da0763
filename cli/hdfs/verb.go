package hdfs

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"dfsctl/cli/shell"
	"dfsctl/wire/pattern"
)

// verb is one thing that a tool does.
type verb struct {
	name string
	// synopsis is both the help and the grammar. Its terms are flags, as in "[-f]", "[-t N]" and the
	// required "-i FILE", and operands, as in "PATH", "[PATH]" and "PATH...".
	synopsis string
	run      func(*call) error
	// refused gives the reason for each flag of HDFS's that is not supported.
	refused reasons
	// verbatim makes operands of all arguments, for a verb that reads them with the native command's flags.
	verbatim bool
}

func (v *verb) usage() string { return strings.TrimSpace(v.name + " " + v.synopsis) }

// arguments are what a verb was given.
type arguments struct {
	flags    map[string][]string // each with its value, if it takes one
	operands []string
}

func (a arguments) has(flag string) bool {
	_, given := a.flags[flag]
	return given
}

func (a arguments) value(flag string) string { return strings.Join(a.flags[flag], "") }

// read gives set the value of a flag, if that was given. What set refuses is bad usage.
func (a arguments) read(flag string, set func(value string) error) error {
	if !a.has(flag) {
		return nil
	}
	if err := set(a.value(flag)); err != nil {
		return shell.Usagef("invalid argument %q for %s: %w", a.value(flag), flag, err)
	}
	return nil
}

// grammar is what a synopsis allows.
type grammar struct {
	takesValue  map[string]bool // has every flag
	required    []string
	least, most int // operands
}

var term = pattern.Lazy(`\[[^]]*\]|-\S+ \S+|\S+`)

func (v *verb) grammar() grammar {
	g := grammar{takesValue: map[string]bool{}}
	for _, text := range term().FindAllString(v.synopsis, -1) {
		optional := text[0] == '['
		if word, _, takesValue := strings.Cut(strings.Trim(text, "[]"), " "); isFlag(word) {
			if g.takesValue[word] = takesValue; !optional {
				g.required = append(g.required, word)
			}
			continue
		}
		if g.most++; !optional {
			g.least++
		}
	}
	if strings.Contains(v.synopsis, "...") {
		g.most = math.MaxInt
	}
	return g
}

func isFlag(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

func (v *verb) knows(flag string) bool {
	_, allowed := v.grammar().takesValue[flag]
	return allowed || v.refused[flag] != ""
}

// otherSpellings are the flags that a synopsis shows in another form.
var otherSpellings = map[string]string{
	"--inputFile": "-i", "--outputFile": "-o", "--processor": "-p", "-ignorecrc": "-ignoreCrc",
}

// preservesAll matches the forms of cp's -p that keep times, owners and modes.
func preservesAll(flag string) bool {
	letters, ok := strings.CutPrefix(flag, "-p")
	return ok && strings.Trim(letters, "topax") == "" &&
		strings.Contains(letters, "t") && strings.Contains(letters, "o") && strings.Contains(letters, "p")
}

//nolint:staticcheck // the messages are HDFS's, with its capitals
func (v *verb) parse(args []string, flagsFirst bool) (arguments, error) {
	g, a := v.grammar(), arguments{flags: map[string][]string{}}
	for ended := false; len(args) > 0; args = args[1:] {
		arg := args[0]
		if flagsFirst && !ended && !v.verbatim && !isFlag(arg) {
			if err := checkLateFlags(args, v.knows); err != nil {
				return a, err
			}
		}
		flag := v.canonical(arg)
		takesValue, known := g.takesValue[flag]
		switch {
		case !ended && v.refused[flag] != "":
			return a, unsupported(arg, v.refused[flag])
		case ended || v.verbatim || !isFlag(arg):
			a.operands, ended = append(a.operands, arg), ended || flagsFirst
		case arg == "--":
			ended = true
		case !known:
			return a, fmt.Errorf("Illegal option %s", arg)
		case !takesValue:
			a.flags[flag] = nil
		case len(args) == 1:
			return a, fmt.Errorf("%s needs a value", arg)
		case args[1] == "" && flag != "-v": // an attribute may be empty
			return a, shell.ErrEmpty(arg)
		case v.refused[args[1]] != "":
			return a, unsupported(arg+" "+args[1], v.refused[args[1]])
		default:
			a.flags[flag], args = args[1:2], args[1:]
		}
	}
	switch missing, count := slices.IndexFunc(g.required, func(flag string) bool { return a.value(flag) == "" }), len(a.operands); {
	case v.verbatim:
	case missing >= 0:
		return a, fmt.Errorf("%s is missing", g.required[missing])
	case count < g.least:
		return a, fmt.Errorf("Not enough arguments: expected %d but got %d", g.least, count)
	case count > g.most:
		return a, fmt.Errorf("Too many arguments: expected %d but got %d", g.most, count)
	}
	return a, nil
}

// checkLateFlags refuses an unknown flag among operands. HDFS takes it for a path and goes ahead with the others, also if it is --dry-run.
func checkLateFlags(operands []string, known func(string) bool) error {
	for _, arg := range operands {
		if arg == "--" {
			break
		}
		if isFlag(arg) && !known(arg) {
			return fmt.Errorf("Illegal option %s; if it is a path, write ./%[1]s", arg) //nolint:staticcheck // as in parse
		}
	}
	return nil
}

// canonical returns a flag as the synopsis or the list of refusals has it.
func (v *verb) canonical(flag string) string {
	switch {
	case otherSpellings[flag] != "":
		return otherSpellings[flag]
	case v.refused[somePreserved] == "" || flag == "-p" || !strings.HasPrefix(flag, "-p"):
		return flag
	case preservesAll(flag):
		return "-p"
	}
	return somePreserved
}

// somePreserved stands for any form of cp's -p that keeps less than all.
const somePreserved = "-p[topax]"
