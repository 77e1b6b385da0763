package balancer

import (
	"testing"

	"dfsctl/cli/internal/golden"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

func TestRun(t *testing.T) { golden.JSON(t, printRun) }

func TestPlan(t *testing.T) {
	type planned struct {
		Goal wire.BalancerGoal
		Plan wire.BalancerPlan
	}
	golden.JSON(t, func(env *shell.Env, p planned) { printPlan(env, p.Goal, p.Plan) })
}
