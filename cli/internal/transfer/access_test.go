package transfer

import (
	"testing"

	"pgregory.net/rapid"

	"dfsctl/wire"
)

// rightsOf returns what a user who is in groups, and owns nothing, may do.
func rightsOf(a Access, groups map[string]bool) wire.Mode {
	if groups[a.Group] {
		return a.Mode >> 3 & 7
	}
	return a.Mode & 7
}

func TestNobodyGainsByACopy(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		group := rapid.SampledFrom([]string{"hr", "dev"})
		access := func(name string) Access {
			return Access{Group: group.Draw(t, name), Mode: wire.Mode(rapid.IntRange(0, 0o777).Draw(t, name))}
		}
		source, base, own := access("source"), access("base"), group.Draw(t, "own")
		rules := Rules{Limit: true, Preserve: rapid.Bool().Draw(t, "preserve"), Owners: rapid.Bool().Draw(t, "owners")}
		rules.MayGiveGroup = func(name string) bool { return name == own }
		task := &Task{From: Entry{FileStatus: wire.FileStatus{Group: source.Group, Mode: source.Mode}}, Shared: rapid.Bool().Draw(t, "shared")}
		groups := map[string]bool{"hr": rapid.Bool().Draw(t, "hr"), "dev": rapid.Bool().Draw(t, "dev")}

		got := rules.For(task, base)
		allowed := rightsOf(source, groups)
		if task.Shared || !rules.Preserve {
			allowed &= rightsOf(base, groups)
		}
		if rightsOf(got, groups)&^allowed != 0 {
			t.Fatalf("a copy of %+v over %+v got %+v", source, base, got)
		}
		if again := rules.For(task, got); again != got {
			t.Fatalf("a second copy would change %+v to %+v", got, again)
		}
		if kept := rules.replacing(source, base); rightsOf(kept, groups)&^rightsOf(source, groups) != 0 {
			t.Fatalf("a replacement of %+v got %+v", source, kept)
		}
	})
}
