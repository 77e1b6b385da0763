package meta

import (
	"testing"

	"dfsctl/cli/internal/golden"
	"dfsctl/cli/shell"
	"dfsctl/node/namespace"
	"dfsctl/wire"
)

func TestEntryBlocks(t *testing.T) {
	golden.JSON(t, func(env *shell.Env, blocks []wire.Block) {
		printEntry(env, namespace.Walked{Path: "/a", Blocks: blocks})
	})
}
