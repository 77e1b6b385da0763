package namenode

import (
	"context"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// homeTrashSweeper moves what Hadoop's programs have put in /user/NAME/.Trash on to the cluster's trash.
type homeTrashSweeper struct {
	*housekeeper
	// began is when the last pass over the homes did, and after is the home that it has reached.
	began time.Time
	after string
}

func (s *homeTrashSweeper) sweep(ctx context.Context) (more bool, err error) {
	const longestPause = 10 * time.Minute
	step := s.namespace.policy().TrashPeriod / 10 // short, because the whole period follows in the cluster's trash
	if s.after == "" {
		if step == 0 || s.namespace.level() < wire.Level2 || s.clock.now().Sub(s.began) < min(step, longestPause) {
			return false, nil
		}
		s.began = s.clock.now()
	}
	request := namespace.SweepHomeTrashRequest{Before: wire.TimeOf(s.clock.date().Add(-step))}
	var users []string
	s.namespace.read(func(ns *namespace.Namespace) {
		if users, s.after = ns.HomeTrashDue(s.after, request.Before); s.safeMode.permit(ns, adding) != nil {
			users, s.after = nil, ""
		}
	})
	for _, user := range users {
		// In the user's name, so that the items are theirs to restore or destroy.
		if _, err := logEdit(ctx, s.editor, namespace.SweepHomeTrash, &wire.Identity{Name: user, Role: wire.RoleAdmin}, &request); err != nil {
			return false, err
		}
	}
	return s.after != "", nil
}
