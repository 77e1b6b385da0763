package change

import (
	"testing"
	"time"

	"dfsctl/cli/internal/batch"
)

func TestRmSuspectsUnsetVariables(t *testing.T) {
	var trash, final RemoveOptions
	final.Recursive, final.SkipTrash = true, true
	refuses := func(o RemoveOptions, a batch.Argument) bool {
		what, _ := o.targets(nil).suspicion(a, nil)
		return what != ""
	}
	for typed, want := range map[string][2]bool{
		"/": {true, true}, "/a/..": {true, true}, "//a": {true, true}, "/a//b": {true, true}, ".": {true, true},
		"/a/": {false, true}, "/a": {false, false}, "a/.b": {false, false},
	} {
		a := batch.NewArgument(typed, typed, "/user/ann")
		if got := [2]bool{refuses(trash, a), refuses(final, a)}; got != want {
			t.Errorf("%s: refused %v, want %v", typed, got, want)
		}
	}
}

func TestOnlyWhatSpellsOutNoNameReachesEverything(t *testing.T) {
	for typed, want := range map[string]bool{
		"/": true, "/*": true, "/*/": true, "/*/*": true, "/*.*": true, "/?*": true, "/[a-z]*": true, "/{*,.*}": true,
		"/a/../*": true, "../../*": true, "../..": true, "/user/": true, "/user/*": true, "/user/*/": true, "/user/*/*": true, "../*": true,
		"/user/a*": false, "/user/*/tmp/*": false, "/user/ann/*": false, "/users/*": false,
		"*": false, ".": false, "/a/*": false, "/*.tmp": false, "/*/_temporary": false, "/{a,b}": false, "/user": false, `/\*`: false,
	} {
		if got := (Targets{Trees: true}).reach(batch.NewArgument(typed, typed, "/user/ann"), true); (got != "") != want {
			t.Errorf("%s: reaches %q", typed, got)
		}
	}
}

func TestTouchTimes(t *testing.T) {
	zone := time.FixedZone("", 3600)
	for _, text := range []string{"20300131:000000", "2030-01-31", "2030-01-31 00:00:00", "2030-01-30T23:00:00Z"} {
		if got, err := ParseTime(text, zone); err != nil || !got.Equal(time.Date(2030, 1, 31, 0, 0, 0, 0, zone)) {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
}
