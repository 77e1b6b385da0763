package hdfs

import (
	"strings"

	"dfsctl/cli/internal/upgrade"
	"dfsctl/cli/shell"
)

func finalizeUpgrade(c *call) error {
	_, err := upgrade.Finalize(&c.Job)
	return c.sayUnless(err, "Finalize upgrade successful")
}

// rollingUpgrade has nothing to prepare, because a cluster keeps its old formats until it is finalized.
func rollingUpgrade(c *call) error {
	const none = "There is no rolling upgrade in progress or rolling upgrade has already been finalized."
	action := "query"
	if len(c.operands) > 0 {
		action = strings.ToLower(c.operands[0])
	}
	switch action {
	case "query", "prepare":
		progress, err := upgrade.Inspect(&c.Job)
		outcome := "Proceed with rolling upgrade:\n  " + c.Text(progress.Verdict())
		if action == "query" && progress.Finalized() {
			outcome = none
		}
		return c.sayUnless(err, "%s rolling upgrade ...\n%s", strings.ToUpper(action), outcome)
	case "finalize":
		levels, err := upgrade.Finalize(&c.Job)
		outcome := "Rolling upgrade is finalized."
		if levels.From == levels.To {
			outcome = none
		}
		return c.sayUnless(err, "FINALIZE rolling upgrade ...\n%s", outcome)
	}
	return shell.Usagef("%q is not query, prepare or finalize", c.operands[0])
}
