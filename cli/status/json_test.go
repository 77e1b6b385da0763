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
		printUnknown(env, wire.Unavailable.Errorf("no answer"), group)
	})
}
