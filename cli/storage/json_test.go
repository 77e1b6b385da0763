package storage

import (
	"testing"

	"dfsctl/cli/internal/golden"
	"dfsctl/cli/internal/storagerules"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

func TestInForce(t *testing.T) {
	golden.JSON(t, func(env *shell.Env, rules wire.StorageReply) { env.PrintJSON(describeInForce("/a", rules)) })
}

func TestStatus(t *testing.T) {
	golden.JSON(t, func(env *shell.Env, report storagerules.Report) { printReport(env, "/a", report) })
}
