package transfer

import (
	"cmp"
	"testing"

	"pgregory.net/rapid"

	"dfsctl/wire"
)

// rightsOf returns what the user ann, who is in groups and owns nothing, may do.
func rightsOf(a Access, groups map[string]bool) (rights wire.Mode) {
	acl, inGroup := a.wholeACL().Access(), false
	for _, e := range acl {
		switch {
		case e.Kind == wire.ACLUser && e.Name == "ann":
			return acl.Effective(e)
		case e.Kind == wire.ACLGroup && groups[cmp.Or(e.Name, a.Group)]:
			rights, inGroup = rights|acl.Effective(e), true
		case e.Kind == wire.ACLOther && !inGroup:
			return e.Access
		}
	}
	return rights
}

var someGroup = rapid.SampledFrom([]string{"hr", "dev"})

func drawAccess(t *rapid.T, name string) Access {
	a := Access{Owner: rapid.SampledFrom([]string{"root", "bob"}).Draw(t, name), Group: someGroup.Draw(t, name), Mode: wire.Mode(rapid.IntRange(0, 0o7777).Draw(t, name))}
	var named wire.ACL
	for _, e := range []wire.ACLEntry{{Kind: wire.ACLUser, Name: "ann"}, {Kind: wire.ACLGroup, Name: "hr"}, {Kind: wire.ACLGroup, Name: "ops"}, {Kind: wire.ACLMask}} {
		if e.Access = wire.Mode(rapid.IntRange(0, 7).Draw(t, name)); rapid.IntRange(0, 2).Draw(t, name) == 0 {
			named = append(named, e)
		}
	}
	if acl, err := a.wholeACL().Edit(wire.ACLModify, named, false); err == nil {
		a = a.withACL(acl)
	}
	return a
}

func taskFrom(a Access) *Task {
	return &Task{From: Entry{FileStatus: wire.FileStatus{Owner: a.Owner, Group: a.Group, Mode: a.Mode}, Extras: a.Extras}}
}

func TestNobodyGainsByACopy(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source, base, own := drawAccess(t, "source"), drawAccess(t, "base"), someGroup.Draw(t, "own")
		rules := Rules{Limit: true, Preserve: rapid.Bool().Draw(t, "preserve"), Owners: rapid.Bool().Draw(t, "owners")}
		rules.MayGiveGroup = func(name string) bool { return name == own }
		rules.MayGiveOwner = func(string) bool { return true }
		rules.OnlyModes = base.ACL == nil && rapid.Bool().Draw(t, "level 1")
		rules.MayBeOriginal = rapid.Bool().Draw(t, "original")
		task := taskFrom(source)
		task.Shared = rapid.Bool().Draw(t, "shared")
		groups := map[string]bool{"hr": rapid.Bool().Draw(t, "hr"), "dev": rapid.Bool().Draw(t, "dev"), "ops": rapid.Bool().Draw(t, "ops")}

		got := rules.For(task, base)
		allowed := rightsOf(source, groups)
		if task.Shared || !rules.Preserve {
			allowed &= rightsOf(base, groups)
		}
		if rightsOf(got, groups)&^allowed != 0 {
			t.Fatalf("a copy of %+v over %+v got %+v", source, base, got)
		}
		if gained := got.Mode &^ base.Mode; gained&wire.Setuid != 0 && got.Owner != source.Owner || gained&wire.Setgid != 0 && got.Group != source.Group {
			t.Fatalf("a copy of %+v lends the rights of another: %+v", source, got)
		}
		if again := rules.For(task, got); !again.Equal(got) {
			t.Fatalf("a second copy would change %+v to %+v", got, again)
		}
		if kept := rules.replacing(source, base); rightsOf(kept, groups)&^rightsOf(source, groups) != 0 {
			t.Fatalf("a replacement of %+v got %+v", source, kept)
		}
		gone := rapid.SampledFrom([]string{"ann", "hr", "ops"}).Draw(t, "unknown")
		if less := source.without(func(e wire.ACLEntry) bool { return e.Name == gone }); rightsOf(less, groups)&^rightsOf(source, groups) != 0 {
			t.Fatalf("without %s, %+v became %+v", gone, source, less)
		}
	})
}

func TestACopyWithItsOwnersIsExactAndStaysSo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		all := func(string) bool { return true }
		source, rules := drawAccess(t, "source"), Rules{Limit: true, Preserve: true, Owners: true, MayGiveOwner: all, MayGiveGroup: all}
		task := taskFrom(source)
		got := rules.For(task, drawAccess(t, "base"))
		if task.Shared = true; !got.Equal(source) || !rules.For(task, got).Equal(source) {
			t.Fatalf("%+v became %+v, and then %+v", source, got, rules.For(task, got))
		}
	})
}
