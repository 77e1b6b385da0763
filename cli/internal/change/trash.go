package change

import (
	"cmp"
	"context"
	"time"

	"dfsctl/cli/internal/batch"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

// EmptyTrashOptions say whose deletions EmptyTrash destroys.
type EmptyTrashOptions struct {
	// User is empty for the caller's own or, for an administrator, everyone's.
	User      string
	OlderThan time.Duration
	// In, if set, is the directory from whose tree they were deleted.
	In string
}

// EmptyTrash asks first. It tells done how many deletions it has destroyed, also if it then fails.
func EmptyTrash(j *batch.Job, o EmptyTrashOptions, done func(removed int)) error {
	credentials, err := j.Credentials()
	if err != nil {
		return err
	}
	action := "destroy for good what you deleted"
	switch {
	case o.User != "":
		action = "destroy for good what " + o.User + " deleted"
	case credentials.Identity.Role == wire.RoleAdmin:
		action = "destroy for good what any user deleted"
	}
	empty := j.DFS.EmptyTrash
	if o.In != "" {
		dir, err := j.Parse(o.In)
		if err := cmp.Or(Targets{Args: []string{o.In}, Verb: "empty", Deletes: true}.Check(j), err); err != nil {
			return err
		}
		action += " from " + dir.Path
		empty = func(ctx context.Context, user string, olderThan time.Duration) (int, error) {
			return j.DFS.EmptyTrashIn(ctx, dir.Path, user, olderThan)
		}
	}
	if o.OlderThan > 0 {
		action += " more than " + text.FormatDuration(o.OlderThan) + " ago"
	}
	if err := j.Confirm(j.Ctx, action); err != nil {
		return err
	}
	removed, err := empty(j.Ctx, o.User, o.OlderThan)
	if err == nil || removed > 0 {
		done(removed)
	}
	return err
}
