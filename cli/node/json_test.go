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

func TestShow(t *testing.T) { golden.JSON(t, printNode) }
