package change

import (
	"iter"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// Quota has the limits to set. One that is nil is left as it is.
type Quota struct{ Names, Space *int64 }

// SetQuota gives each directory the limits in q.
func SetQuota(j *batch.Job, paths []string, q Quota) error {
	if q.Names != nil && *q.Names < 1 || q.Space != nil && *q.Space < 1 {
		return shell.Usagef("a quota is at least 1; to remove one, use `dfsctl quota clear`")
	}
	return setGuard(j, paths, wire.SetGuardRequest{Names: q.Names, Space: q.Space})
}

// ClearQuotaOptions say which quotas ClearQuota removes.
type ClearQuotaOptions struct{ Names, Space bool }

// ClearQuota removes quotas from each directory.
func ClearQuota(j *batch.Job, paths []string, o ClearQuotaOptions) error {
	var request wire.SetGuardRequest
	if o.Names {
		request.Names = new(int64)
	}
	if o.Space {
		request.Space = new(int64)
	}
	return setGuard(j, paths, request)
}

// SetProtected starts or ends the protection of each directory.
func SetProtected(j *batch.Job, paths []string, protected bool) error {
	request := wire.SetGuardRequest{Protected: &protected}
	if protected { // protecting too much harms nothing
		guardEach(j, j.Each(paths), request)
		return nil
	}
	return setGuard(j, paths, request)
}

func setGuard(j *batch.Job, paths []string, request wire.SetGuardRequest) error {
	items, err := Targets{Args: paths}.Resolve(j)
	if err == nil {
		guardEach(j, items, request)
	}
	return err
}

func guardEach(j *batch.Job, items iter.Seq[batch.Item], request wire.SetGuardRequest) {
	for found := range items {
		request.Path = found.Path
		j.OK(found.Shown, j.DFS.SetGuard(j.Ctx, request))
	}
}
