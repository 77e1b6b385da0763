package doctor

import "testing"

func TestNextStepsKeepTheConfigThatWasGiven(t *testing.T) {
	got := withConfig("See `dfsctl node ls`, or start one with `dfsctl datanode`.", " --config $1.toml")
	if want := "See `dfsctl node ls --config $1.toml`, or start one with `dfsctl datanode`."; got != want {
		t.Errorf("got %s", got)
	}
}
