package node

import (
	"testing"

	"dfsctl/cli/internal/golden"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

func TestList(t *testing.T) {
	golden.JSON(t, func(env *shell.Env, node wire.NodeStatus) { printNodes(env, []wire.NodeStatus{node}) })
}

func TestDrainVolume(t *testing.T) {
	golden.JSON(t, func(env *shell.Env, drain drainJSON) { env.PrintJSON(drain) })
}

func TestShow(t *testing.T) { golden.JSON(t, printNode) }
