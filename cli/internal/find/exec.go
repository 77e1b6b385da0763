package find

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/query"
	"dfsctl/cli/shell"
)

// maxBatchBytes keeps a command line, with its environment, below the limits of Linux and macOS.
const maxBatchBytes = 96 << 10

// localChangers are the programs that would change this machine's files if they were given the cluster's paths.
var localChangers = []string{"rm", "rmdir", "mv", "truncate", "chmod", "chown", "chgrp", "setfacl", "setfattr", "touch"}

// checkCommand finds, before the walk, a program that is missing or that is probably not the one that was meant.
func checkCommand(j *batch.Job, c *query.Command) error {
	if _, err := exec.LookPath(c.Words[0]); err != nil {
		return shell.Usagef("-exec cannot run `%s': %w", c.Words[0], errors.Unwrap(err))
	}
	name := filepath.Base(c.Words[0])
	if !slices.Contains(localChangers, name) || !slices.Contains(c.Words, query.Placeholder) {
		return nil
	}
	return j.Confirm(j.Ctx, fmt.Sprintf("run %s on this machine's files (for the cluster's, write -exec dfsctl %[1]s)", name))
}

// runner runs the commands of -exec, one at a time.
type runner struct {
	job     *batch.Job
	batches map[*query.Command]*pathBatch
}

type pathBatch struct {
	paths []string
	bytes int
}

// run reports whether the command succeeded. One that is batched always has, since it runs later.
func (r *runner) run(c *query.Command, path string) bool {
	if strings.HasPrefix(path, "-") { // or it would be a flag
		path = "./" + path
	}
	if !c.Batched {
		err := r.job.RunProgram(r.job.Ctx, c.For(path))
		if exit, ran := errors.AsType[*exec.ExitError](err); !ran || !exit.Exited() {
			r.job.Fail(c.Words[0], err)
		}
		return err == nil
	}
	const overhead = 9 // a pointer and a NUL
	if r.batches[c] == nil {
		r.batches[c] = &pathBatch{}
	}
	b := r.batches[c]
	b.paths, b.bytes = append(b.paths, path), b.bytes+len(path)+overhead
	if b.bytes >= maxBatchBytes {
		r.flush(c)
	}
	return true
}

// flush runs c for the paths that wait for it.
func (r *runner) flush(c *query.Command) {
	if b := r.batches[c]; b != nil {
		delete(r.batches, c)
		r.job.Fail(c.Words[0], r.job.RunProgram(r.job.Ctx, c.For(b.paths...)))
	}
}
