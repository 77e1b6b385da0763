package mount

import (
	"testing"

	"dfsctl/cli/internal/golden"
	"dfsctl/cli/shell"
)

func TestMounted(t *testing.T) {
	golden.JSON(t, func(env *shell.Env, mounted mountedJSON) { env.PrintJSON(mounted) })
}
