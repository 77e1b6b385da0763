package mirror

import (
	"errors"
	"path"
	"slices"
	"strings"

	"dfsctl/cli/internal/glob"
)

// Exclusions are the patterns of what is neither copied nor deleted.
type Exclusions []exclusion

type exclusion struct {
	pattern           glob.Pattern
	fromTop, onlyDirs bool
}

// Add takes a glob for a name at any depth or, if it has a slash before its end, for a path from
// the top of the tree. With a slash at its end it is for directories only.
func (e *Exclusions) Add(typed string) error {
	text := strings.TrimRight(typed, "/")
	clean := strings.TrimPrefix(path.Clean(text), "/")
	switch first, _, _ := strings.Cut(clean, "/"); {
	case first == "" || first == "." || first == "..":
		return errors.New("it names nothing inside the source; is a variable unset?")
	case strings.Contains(text, "**"): // it would pass for *, and protect less than was meant
		return errors.New("there is no **; a pattern without a / matches at any depth")
	}
	pattern, err := glob.Compile(clean)
	if err == nil {
		*e = append(*e, exclusion{pattern: pattern, fromTop: strings.Contains(text, "/"), onlyDirs: text != typed})
	}
	return err
}

// match takes a path from the top of the tree, without a leading slash.
func (e Exclusions) match(inside string, dir bool) bool {
	return slices.ContainsFunc(e, func(x exclusion) bool {
		return (dir || !x.onlyDirs) && (x.pattern.Match(inside) || !x.fromTop && x.pattern.Match(path.Base(inside)))
	})
}
