package change

import (
	"maps"
	"slices"
	"strings"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/spelling"
	"dfsctl/wire"
)

// removals finds the users and groups that setfacl is to remove and that no ACL names, as after a typing mistake.
type removals struct {
	unmet wire.ACL
	read  map[wire.ACLID]bool
	// met has the entries of the ACLs that were read, by their labels.
	met map[string]wire.ACLEntry
}

func newRemovals(edits []aclEdit) *removals {
	r := &removals{read: map[wire.ACLID]bool{}, met: map[string]wire.ACLEntry{}}
	for _, edit := range edits {
		for _, e := range edit.entries {
			if edit.action == wire.ACLRemove && e.Name != "" {
				r.unmet = append(r.unmet, e)
			}
		}
	}
	return r
}

// label spells an entry without its permissions, as -x takes it.
func label(e wire.ACLEntry) string {
	text := e.String()
	return text[:strings.LastIndex(text, ":")]
}

// lookAt must come before found is changed. It reads each distinct ACL once, and none after all removals are met.
func (r *removals) lookAt(j *batch.Job, found batch.Item) {
	if len(r.unmet) == 0 || !found.HasACL || r.read[found.ACLID] {
		return
	}
	acl, err := j.DFS.ACL(j.At(found))
	if err != nil { // the edit meets the same error, and reports it
		return
	}
	r.read[found.ACLID] = true
	for _, e := range acl {
		if e.Name == "" {
			continue
		}
		r.met[label(e)], e.Access = e, 0
		if slices.Contains(r.unmet, e) { // the name is right, so its default or access twin need not be there
			r.unmet = slices.DeleteFunc(r.unmet, func(other wire.ACLEntry) bool { return other.Kind == e.Kind && other.Name == e.Name })
		}
	}
}

// warn is no failure, so that a script can repeat a removal.
func (r *removals) warn(j *batch.Job) {
	labels := slices.Sorted(maps.Keys(r.met))
	for _, e := range r.unmet {
		nearest := spelling.Nearest(label(e), labels)
		if i := slices.IndexFunc(labels, func(other string) bool { return r.met[other].Name == e.Name }); i >= 0 {
			nearest = labels[i]
		}
		if nearest != "" {
			nearest = "; the nearest entry is " + nearest
		}
		j.Warnf("found no entry %s to remove%s", label(e), nearest)
	}
}
