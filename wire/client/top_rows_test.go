package client

import (
	"fmt"
	"maps"
	"testing"

	"dfsctl/wire"
)

func TestLightPathsFoldIntoTheirDirectoriesForEachCaller(t *testing.T) {
	row := func(user, path string, calls int64) wire.Load {
		return wire.Load{Source: wire.Source{User: user, Path: path}, Work: wire.Work{Calls: calls}}
	}
	details := []wire.Load{row("busy", "/tree/0/hot", 500), row("busy", "", 7), row("busy", "not//a/path", 1), row("quiet", "/tree/1/own", 2)}
	for i := range 1000 {
		details = append(details, row("busy", fmt.Sprintf("/tree/%d/%d", i%100, i), 1))
	}
	got := map[string]int64{}
	for _, folded := range foldPaths(details) {
		got[folded.User+" "+folded.Path] = folded.Calls
	}
	if want := map[string]int64{"busy /tree/0/hot": 500, "busy /tree": 1000, "busy ": 8, "quiet /tree/1/own": 2}; !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
