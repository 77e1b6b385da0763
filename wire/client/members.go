package client

import (
	"cmp"
	"context"
	"slices"
	"time"

	"dfsctl/wire"
)

// memberTimeout is how long a member has to say how it is.
const memberTimeout = 2 * time.Second

// MemberReport is what a member says of itself or, with State unreachable or invited, what the others know of it.
type MemberReport struct {
	wire.MemberStatus
	// Err is why it is unreachable.
	Err error
}

// Answers reports whether the member itself has spoken.
func (m MemberReport) Answers() bool {
	return m.State != wire.MemberUnreachable && m.State != wire.MemberInvited
}

// Group is the NameNodes, JournalNodes and checkpoint nodes of a cluster, oldest first.
type Group []MemberReport

// Named finds a member.
func (g Group) Named(name wire.NodeName) (MemberReport, bool) {
	if i := slices.IndexFunc(g, func(m MemberReport) bool { return m.Name == name }); i >= 0 {
		return g[i], true
	}
	return MemberReport{}, false
}

// Active finds the active NameNode. One that was deposed may not know it yet, so the latest term counts.
func (g Group) Active() (active MemberReport, found bool) {
	for _, m := range g {
		if m.State == wire.MemberActive && m.Term >= active.Term {
			active, found = m, true
		}
	}
	return active, found
}

// Votes counts the voters that answer and take part, and all voters.
func (g Group) Votes() (answering, all int) {
	for _, m := range g {
		if m.Voter {
			all++
		}
		if m.Voter && m.Answers() && !m.Diverged {
			answering++
		}
	}
	return answering, all
}

// Spare is how many more voters can fail. It is negative without a quorum.
func (g Group) Spare() int {
	answering, all := g.Votes()
	return answering - (all/2 + 1)
}

// Members asks each member once how it is, and needs no quorum. It fails only if no NameNode answers.
// A JournalNode or checkpoint node will do too, if its address is configured as a NameNode's.
func (c *Client) Members(ctx context.Context) (Group, error) {
	timeout := min(memberTimeout, c.config.Timeout)
	answers, asked := make(chan memberAnswer), map[wire.Endpoint]bool{}
	ask := func(address string, role wire.Role) {
		endpoint := wire.Endpoint{Address: address, Role: role}
		if address == "" || asked[endpoint] {
			return
		}
		asked[endpoint] = true
		go func() {
			ctx, cancel := context.WithTimeout(ctx, timeout)
			defer cancel()
			status, err := CallNode(ctx, c, endpoint, wire.GetMemberStatus, &wire.Empty{})
			if err != nil && ctx.Err() != nil {
				err = wire.Unavailable.Errorf("%v did not answer within %v", endpoint, timeout)
			}
			answers <- memberAnswer{endpoint, status, err}
		}()
	}
	for _, address := range c.nameNodes.all() {
		ask(address, wire.RoleNameNode)
	}
	var all []memberAnswer
	for len(all) < len(asked) {
		answer := <-answers
		all = append(all, answer)
		if wire.KindOf(answer.err) == wire.Unauthenticated && slices.Contains(c.nameNodes.configured, answer.from.Address) {
			ask(answer.from.Address, wire.RoleJournalNode)
			ask(answer.from.Address, wire.RoleCheckpointNode)
		}
		for _, m := range answer.status.Roster.Members {
			ask(m.Address, m.Role)
		}
	}
	if ctx.Err() != nil {
		return nil, interrupted(ctx)
	}
	group, err := groupOf(all)
	if active, found := group.Active(); found {
		c.nameNodes.learn(active.Roster)
	}
	return group, err
}

type memberAnswer struct {
	from   wire.Endpoint
	status wire.MemberStatus
	err    error
}

// groupOf lists the members of the active's roster or, without an active, of the newest one.
func groupOf(answers []memberAnswer) (Group, error) {
	reign := func(s wire.MemberStatus) wire.Term {
		if s.State == wire.MemberActive {
			return s.Term
		}
		return 0
	}
	best := slices.MaxFunc(answers, func(a, b memberAnswer) int {
		return cmp.Or(cmp.Compare(reign(a.status), reign(b.status)), cmp.Compare(a.status.Roster.Version, b.status.Roster.Version),
			cmp.Compare(len(a.status.Roster.Members), len(b.status.Roster.Members)))
	}).status
	if len(best.Roster.Members) == 0 {
		return nil, noMemberAnswers(answers)
	}
	var group Group
	for _, m := range best.Roster.Members {
		group = append(group, reportOn(m, best.Cluster, answers))
	}
	return group, nil
}

func reportOn(m wire.Member, cluster wire.ClusterID, answers []memberAnswer) MemberReport {
	report := MemberReport{MemberStatus: wire.MemberStatus{Member: m, Cluster: cluster, State: wire.MemberUnreachable}}
	if !m.Joined() {
		report.State = wire.MemberInvited
	}
	for _, a := range answers {
		switch {
		case a.err == nil && a.status.Cluster == cluster && a.status.ID == m.ID && a.status.Name == m.Name:
			a.status.Member, a.status.Build = m, a.status.OrFirst()
			return MemberReport{MemberStatus: a.status}
		case a.from.Address == m.Address && a.from.Role == m.Role:
			report.Err = cmp.Or[error](a.err, wire.Unavailable.Errorf("the node at %s is not this member", m.Address))
		}
	}
	return report
}

func noMemberAnswers(answers []memberAnswer) error {
	slices.SortStableFunc(answers, func(a, b memberAnswer) int { return cmp.Compare(a.from.Address, b.from.Address) })
	var retry retrier
	for _, a := range answers {
		switch wire.KindOf(a.err) {
		case wire.Unauthenticated, wire.Denied, wire.Incompatible:
			return a.err
		case "":
			a.err = wire.Unavailable.Errorf("it has not joined a cluster")
		}
		retry.note(wire.Node{Address: a.from.Address}, a.err)
	}
	return wire.Unavailable.Errorf("no NameNode answers: %s", retry.reasons())
}

// Failover moves the lead as request says, and returns when the new active serves. Without a From it
// starts from the present active, so that a retry never moves the lead twice. The result has both
// names, which are equal if there was nothing to do.
func (c *Client) Failover(ctx context.Context, request wire.FailoverRequest) (from, to wire.NodeName, err error) {
	before, err := c.Status(ctx)
	if err != nil {
		return "", "", err
	}
	request.From = cmp.Or(request.From, before.Active)
	if _, err := QueryPatiently(ctx, c, wire.Failover, &request); err != nil {
		return before.Active, "", err
	}
	after, err := c.Status(ctx)
	return before.Active, after.Active, err
}
