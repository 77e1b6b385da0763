package localcluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"dfsctl/cli/internal/members"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// standbyGrace is how long a standby may take to hear from the DataNodes. After that it is unfit for some other reason.
const standbyGrace = 10 * time.Second

// askMembers returns no members if no NameNode answers.
func (l launch) askMembers(ctx context.Context) client.Group {
	group, _ := l.dfs.Members(ctx)
	return group
}

// awaitAnswers starts members, and returns the group as it is once each of them has answered or failed.
func (l launch) awaitAnswers(ctx context.Context, nodes []node) (group client.Group, err error) {
	if err := l.await(ctx, nodes, true); err != nil {
		return nil, err
	}
	err = l.env.Await(ctx, pollInterval, func() (pending, _ error) {
		group = l.askMembers(ctx)
		for _, n := range nodes {
			member, listed := group.Named(wire.NodeName(n.name))
			silent := listed && !member.Answers() || len(group) == 0 && n.role == wire.RoleNameNode
			if silent && l.isAlive(ctx, n) {
				pending = fmt.Errorf("%s does not answer calls; see %s", n.name, n.logFile())
			}
		}
		return pending, nil
	})
	return group, err
}

// isAlive notes the failure of a node that has ended since it was started.
func (l launch) isAlive(ctx context.Context, n node) bool {
	if l.failed[n.name] == nil {
		if _, err := l.probe(ctx, n, true); err != nil {
			l.failed[n.name] = err
		}
	}
	return l.failed[n.name] == nil
}

// canServe reports whether a NameNode is active, or is about to be.
func canServe(group client.Group) bool {
	return group.Spare() >= 0 && slices.ContainsFunc(group, func(m client.MemberReport) bool {
		return m.Role == wire.RoleNameNode && m.Voter && m.Answers()
	})
}

func cannotServe(group client.Group) error {
	const blank = "a member with a blank directory can join only a cluster that is serving"
	if len(group) == 0 {
		return wire.Unavailable.Errorf("%s, and no NameNode answers; run `dfsctl local start`", blank)
	}
	return wire.Unavailable.Errorf("%s. %s", blank, text.GroupVerdict(group))
}

// invite leaves a node that has joined before to be refused, with advice, when it starts.
func (l launch) invite(ctx context.Context, nodes []node) error {
	for _, n := range nodes {
		if err := l.dfs.Invite(ctx, wire.NodeName(n.name)); err != nil {
			return err
		}
	}
	return nil
}

// awaitMembers waits until the nodes have caught up and vote. If lenient, it passes over one that was removed.
func (l launch) awaitMembers(ctx context.Context, nodes []node, lenient bool) error {
	if len(nodes) == 0 {
		return nil
	}
	nodes = slices.Clone(nodes)
	var goal wire.TxID
	return l.env.Await(ctx, pollInterval, func() (pending, err error) {
		group := l.askMembers(ctx)
		active, found := group.Active()
		if !found {
			if !canServe(group) && slices.ContainsFunc(nodes, func(n node) bool { return !l.isAlive(ctx, n) }) {
				return nil, nil
			}
			return fmt.Errorf("no NameNode is active; see the logs in %s", l.dir), nil
		}
		goal = cmp.Or(goal, active.Applied)
		nodes = slices.DeleteFunc(nodes, func(n node) bool {
			member, listed := group.Named(wire.NodeName(n.name))
			if !listed && lenient {
				delete(l.failed, n.name)
				l.env.Warnf("%s was removed from the members; for it to join anew, move its data away and run `dfsctl local start`", n.name)
			}
			if !listed || !member.Answers() && !l.isAlive(ctx, n) {
				return true
			}
			member.Lagging = member.Lagging || member.Applied < goal
			behind := members.NotCaughtUp(member)
			pending = cmp.Or(pending, behind)
			return behind == nil
		})
		return pending, nil
	})
}

// awaitStandbys gives the standbys among nodes a moment to become fit, so that a failover can follow at once.
func (l launch) awaitStandbys(ctx context.Context, nodes []node) error {
	if len(nodes) == 0 || len(l.members()) == 1 {
		return nil
	}
	deadline := time.Now().Add(min(standbyGrace, l.env.Timeout/2))
	return l.env.Await(ctx, pollInterval, func() (pending, _ error) {
		group := l.askMembers(ctx)
		for _, n := range nodes {
			member, _ := group.Named(wire.NodeName(n.name))
			pending = cmp.Or(pending, members.Unfit(member))
		}
		if pending == nil {
			pending = l.memberProblem(ctx, nodes)
		}
		if pending != nil && time.Now().After(deadline) {
			l.env.Warnf("%v", pending)
			return nil, nil
		}
		return pending, nil
	})
}

// memberCodes are the problems whose messages name members.
var memberCodes = []wire.Code{wire.CodeMemberUnreachable, wire.CodeMemberLagging, wire.CodeMemberNotJoined, wire.CodeStandbyUnfit}

// memberProblem returns what `status` still holds against a member: the active hears of a change a moment later.
func (l launch) memberProblem(ctx context.Context, nodes []node) error {
	status, err := l.dfs.Status(ctx)
	for _, problem := range status.Problems {
		if slices.Contains(memberCodes, problem.Code) &&
			slices.ContainsFunc(nodes, func(n node) bool { return strings.Contains(problem.Message, n.name) }) {
			return errors.New(problem.Message)
		}
	}
	return err
}
