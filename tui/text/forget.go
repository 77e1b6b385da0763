package text

import (
	"fmt"

	"dfsctl/fsck"
)

// Forgetting returns the deed that a person is asked about, and the report once it is done.
func Forgetting(plan fsck.Forgetting) (deed, report string) {
	dependents := "no file depends on it"
	switch {
	case plan.Held > 0:
		dependents = "it holds " + Count(plan.Held, "block") + " with no good copy on a live node"
	case plan.MayHold > 0:
		dependents = "it may hold " + Count(plan.MayHold, "block") + " with no good copy on a live node"
	}
	name := plan.Node.Name
	if plan.Dir == "" {
		return fmt.Sprintf("forget %s and its replicas (%s)", name, dependents), fmt.Sprintf("Forgot %s: %s.", name, dependents)
	}
	return fmt.Sprintf("forget the volume %s of %s (%s)", plan.Dir, name, dependents), fmt.Sprintf("Forgot the volume %s of %s: %s.", plan.Dir, name, dependents)
}
