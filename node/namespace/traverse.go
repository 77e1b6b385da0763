package namespace

import (
	"iter"
	"strings"

	"dfsctl/wire"
)

// traverse visits all that is below top in name order, each directory before its entries, starting at
// the entry that from leads to. It does not recurse, because release 0.1 let a tree grow to any depth.
//
// visit is given the names between top and the entry, and is told whether the entry is on the way of from.
// Both its arguments are reused.
func (v *View) traverse(top wire.FileID, from []string, visit visitor) {
	v.traverseSome(v.childrenFrom, top, from, visit)
}

type visitor func(names []string, e *entry, resumed bool) (enter, more bool)

// traverseSome is traverse for the entries that childrenFrom yields.
func (v *View) traverseSome(childrenFrom func(wire.FileID, string) iter.Seq2[[]byte, *inode], top wire.FileID, from []string, visit visitor) {
	dirs, names := []wire.FileID{top}, []string(nil)
	var first string // the name at which to go on in the last of dirs
	if len(from) > 0 {
		first = from[0]
	}
	var e entry
	for len(dirs) <= v.directories.Len()+v.past.Len() { // only damaged metadata goes deeper
		dir, entered := dirs[len(dirs)-1], false
		for name, child := range childrenFrom(dir, first) {
			e = entry{dir, string(name), *child}
			resumed := len(from) > 0 && from[0] == e.name
			if from = from[min(len(from), 1):]; !resumed {
				from = nil
			}
			enter, more := visit(names, &e, resumed)
			if !more {
				return
			}
			if entered = enter && e.isDir(); entered {
				break
			}
			from = nil
		}
		switch {
		case entered:
			dirs, names, first = append(dirs, e.id), append(names, e.name), ""
			if len(from) > 0 {
				first = from[0]
			}
		case len(names) == 0:
			return
		default:
			first, from = names[len(names)-1]+"\x01", nil // the next possible name, as none has a NUL
			dirs, names = dirs[:len(dirs)-1], names[:len(names)-1]
		}
	}
}

// joinBelow returns the path of the entry name, which lies below top and the directories names.
// Of a path that is deeper than any call could take, it leaves out the middle.
func joinBelow(top string, names []string, name string) string {
	if len(names) > wire.MaxPathDepth {
		names = append(names[:wire.MaxPathDepth:wire.MaxPathDepth], "...")
	}
	if len(names) > 0 {
		name = strings.Join(names, "/") + "/" + name
	}
	return wire.JoinPath(top, name)
}
