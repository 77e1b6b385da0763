package status

import (
	"testing"

	"dfsctl/cli/internal/golden"
	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func TestStatus(t *testing.T) { golden.JSON(t, printStatus) }

func TestUnknown(t *testing.T) {
	golden.JSON(t, func(env *shell.Env, group client.Group) {
		for i := range group {
			group[i].Diverged = false // or the filled-in member would have no vote
		}
		printUnknown(env, wire.Unavailable.Errorf("no answer"), group)
	})
}
