package filecheck

import (
	"testing"

	"dfsctl/cli/internal/golden"
	"dfsctl/cli/shell"
	"dfsctl/fsck"
)

func TestVerifiedReport(t *testing.T) {
	golden.JSON(t, func(env *shell.Env, report fsck.Report) {
		view := jsonView{fsckRun: &fsckRun{env: env, flags: Options{verify: true}, options: fsck.Options{Path: "/", Trash: true}}}
		view.end(&report, nil)
	})
}
