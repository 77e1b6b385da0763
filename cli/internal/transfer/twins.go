package transfer

import (
	"cmp"
	"hash/maphash"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/sys/unix"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"dfsctl/wire"
)

// foldingTarget is a Target that may take two names for one, as a disk that ignores case does.
type foldingTarget interface {
	confuses(dir, first, second string) bool
}

// twins are the names given in one directory, by the hash of their folded form. A name that is in that
// form is kept as the empty string, which saves most of the memory.
type twins map[uint64][]string

var twinSeed = maphash.MakeSeed()

// fold returns the form that names have in common if they differ only in case, or in how accents are encoded.
func fold(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return norm.NFC.String(cases.Fold().String(norm.NFD.String(name)))
	}
	return strings.ToLower(name)
}

// isDistinct adds task's name to those of its directory. It reports a failure if the target would take it for one of them.
func (r *run) isDistinct(names *twins, task Task) bool {
	target, mayFold := r.Target.(foldingTarget)
	if !mayFold {
		return true
	}
	name := filepath.Base(task.To)
	folded := fold(name)
	key := maphash.String(twinSeed, folded)
	for _, twin := range (*names)[key] {
		if twin = cmp.Or(twin, folded); twin != name && target.confuses(ParentOf(task.To), twin, name) {
			r.fail(r.WriteFailed, task.To, wire.Exists.Errorf("this disk treats its name and %q as the same, so it is left out; rename one of the two", twin))
			return false
		}
	}
	if name == folded {
		name = ""
	}
	if *names == nil {
		*names = twins{}
	}
	(*names)[key] = append((*names)[key], name)
	return true
}

// confuses tries both names in an empty directory, which takes its ways from dir.
func (t *LocalTarget) confuses(dir, first, second string) (same bool) {
	_ = t.in(dir, func(dir *localDir) error { // if this fails, so does the copy
		trial := NewPart()
		if err := unix.Mkdirat(dir.fd, trial, uint32(ownerAccess)); err != nil {
			return err
		}
		if unix.Mkdirat(dir.fd, trial+"/"+first, uint32(ownerAccess)) == nil {
			_, err := dir.stat(trial + "/" + second)
			same = err == nil
		}
		return dir.removeAll(trial)
	})
	return same
}
