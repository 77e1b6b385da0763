package lease

import (
	"testing"

	"dfsctl/cli/internal/golden"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

func TestRecovery(t *testing.T) {
	golden.JSON(t, func(env *shell.Env, reply wire.RecoverLeaseReply) {
		env.PrintJSON(recoveryJSON{"/a", reply})
	})
}
