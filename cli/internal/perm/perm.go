// Package perm reads and writes permission modes as chmod and ls spell them.
package perm

import (
	"fmt"
	"io/fs"
	"regexp"
	"strconv"
	"strings"

	"dfsctl/wire"
)

// Octal spells mode as "0644".
func Octal(mode wire.Mode) string { return fmt.Sprintf("%04o", uint16(mode)) }

// Symbolic spells mode as "rw-r--r--".
func Symbolic(mode wire.Mode) string {
	text := []byte(fs.FileMode(mode).Perm().String()[1:])
	for class, special := range []wire.Mode{wire.Sticky, wire.Setgid, wire.Setuid} {
		if mode&special != 0 {
			text[8-3*class] = []string{"Tt", "Ss", "Ss"}[class][mode>>(3*class)&wire.MaySearch]
		}
	}
	return string(text)
}

// Long spells the type and the mode as the first column of ls does.
func Long(s wire.FileStatus) string {
	kind := "-"
	if s.Dir {
		kind = "d"
	} else if s.IsLink() {
		kind = "l"
	}
	if s.HasACL {
		return kind + Symbolic(s.Mode) + "+"
	}
	return kind + Symbolic(s.Mode)
}

// Change is a parsed argument of chmod: it gives the new mode of a file or directory.
type Change func(mode wire.Mode, dir bool) wire.Mode

const (
	setID   = wire.Setuid | wire.Setgid
	allBits = 0o777 | wire.Sticky | setID
)

// Parse reads an octal mode, or comma-separated clauses such as "u+rwX,go-w".
// A clause that names nobody means everybody. As in GNU's chmod, a directory loses its setuid
// and setgid bits only to a clause with s, or to five octal digits.
func Parse(text string) (Change, error) {
	if octal, err := strconv.ParseUint(text, 8, 16); err == nil {
		if wire.Mode(octal)&^allBits != 0 {
			return nil, fmt.Errorf("mode %s is above 7777", text)
		}
		return func(old wire.Mode, dir bool) wire.Mode {
			if dir && len(text) < len("00755") {
				return wire.Mode(octal) | old&setID
			}
			return wire.Mode(octal)
		}, nil
	}
	clause := regexp.MustCompile(`^([ugoa]*)((?:[-+=](?:[rwxXst]*|[ugo]))+)$`)
	operation := regexp.MustCompile(`[-+=][^-+=]*`)
	var steps []step
	for part := range strings.SplitSeq(text, ",") {
		found := clause.FindStringSubmatch(part)
		if found == nil {
			return nil, fmt.Errorf("%q is not a mode: use octal such as 640, or symbols such as u+rwX,go-w", text)
		}
		for _, op := range operation.FindAllString(found[2], -1) {
			steps = append(steps, step{who: maskOf(found[1]), operator: op[0], letters: op[1:]})
		}
	}
	return func(mode wire.Mode, dir bool) wire.Mode {
		for _, s := range steps {
			mode = s.apply(mode, dir)
		}
		return mode
	}, nil
}

func maskOf(who string) (mask wire.Mode) {
	if who == "" {
		return allBits
	}
	masks := map[rune]wire.Mode{'u': 0o700 | wire.Setuid, 'g': 0o070 | wire.Setgid, 'o': 0o007 | wire.Sticky, 'a': allBits}
	for _, letter := range who {
		mask |= masks[letter]
	}
	return mask
}

type step struct {
	who      wire.Mode
	operator byte
	letters  string
}

func (s step) apply(mode wire.Mode, dir bool) wire.Mode {
	var bits wire.Mode
	for _, letter := range s.letters {
		bits |= bitsOf(letter, mode, dir) & s.who
	}
	switch s.operator {
	case '+':
		return mode | bits
	case '-':
		return mode &^ bits
	}
	if dir {
		bits |= mode & setID
	}
	return mode&^s.who | bits
}

func bitsOf(letter rune, mode wire.Mode, dir bool) wire.Mode {
	switch letter {
	case 'r':
		return 0o444
	case 'w':
		return 0o222
	case 'x':
		return 0o111
	case 'X':
		if dir || mode&0o111 != 0 {
			return 0o111
		}
		return 0
	case 's':
		return setID
	case 't':
		return wire.Sticky
	}
	return (mode >> (3 * strings.IndexRune("ogu", letter)) & 7) * 0o111
}
