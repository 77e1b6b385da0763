package placement

import (
	"testing"

	"dfsctl/cli/internal/golden"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

func TestRule(t *testing.T) {
	golden.JSON(t, func(env *shell.Env, now wire.PlacementReply) {
		env.PrintJSON(placementJSON{"/a", now})
	})
}
