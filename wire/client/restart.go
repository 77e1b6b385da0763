package client

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/wait"
)

// CheckStop returns the reasons not to stop some nodes at once, which may be DataNodes, NameNodes or JournalNodes.
// There are none if every block stays readable, writes keep working, and a quorum with a fit NameNode remains.
func (c *Client) CheckStop(ctx context.Context, names ...wire.NodeName) (reasons []string, err error) {
	nodes, err := c.AllNodes(ctx)
	if err != nil {
		return nil, err
	}
	var dataNodes, others []wire.NodeName
	for _, name := range distinct(names) {
		if _, found := findNode(nodes, name); found {
			dataNodes = append(dataNodes, name)
		} else {
			others = append(others, name)
		}
	}
	if len(others) > 0 {
		members, err := c.membersIncluding(ctx, others...)
		if err != nil {
			return nil, err
		}
		reasons = quorumWithout(members, others)
	}
	if len(dataNodes) == 0 {
		return reasons, nil
	}
	more, err := c.checkDataNodeStop(ctx, dataNodes)
	return append(reasons, more...), err
}

func (c *Client) checkDataNodeStop(ctx context.Context, names []wire.NodeName) (reasons []string, err error) {
	silent, err := c.silentDataNodes(ctx, names)
	if err != nil {
		return nil, err
	}
	err = c.onceSettled(ctx, func() error {
		reply, err := QueryPatiently(ctx, c, wire.CheckStop, &wire.CheckStopRequest{Nodes: slices.Concat(names, silent)})
		reasons = reply.Reasons
		return err
	})
	if len(reasons) > 0 {
		for _, name := range silent {
			reasons = append(reasons, fmt.Sprintf("%s has gone silent, and counts as stopped", name))
		}
	}
	return reasons, err
}

// silentDataNodes returns the DataNodes, other than those excused, that count as live but send no heartbeat.
// In a rolling restart, the node before may have stopped only a moment ago.
func (c *Client) silentDataNodes(ctx context.Context, excused []wire.NodeName) (silent []wire.NodeName, err error) {
	policy, _, err := c.Policy(ctx)
	if err != nil {
		return nil, err
	}
	for began := time.Now(); ; wait.Sleep(ctx, min(policy.Heartbeat/2, longestPause)) {
		waited := time.Since(began)
		nodes, err := c.AllNodes(ctx)
		silent = nil
		for _, node := range nodes {
			if node.State == wire.NodeLive && !slices.Contains(excused, node.Name) && (node.Silent > waited || !node.Reported) {
				silent = append(silent, node.Name)
			}
		}
		if err != nil || len(silent) == 0 || waited > policy.Heartbeat+time.Second {
			return silent, err
		}
	}
}

func (c *Client) membersIncluding(ctx context.Context, names ...wire.NodeName) (Group, error) {
	members, err := c.Members(ctx)
	for _, name := range names {
		if _, found := members.Named(name); err == nil && !found {
			return nil, wire.NotFound.Errorf("no node is named %.100q; see `dfsctl node ls` and `dfsctl ha status`", name)
		}
	}
	return members, err
}

// following reports whether a member is the active or keeps up with it.
func following(m MemberReport) bool {
	return m.Answers() && m.Leader != "" && !m.Lagging
}

// quorumWithout returns the reasons for which the group cannot spare some members.
func quorumWithout(members Group, stopping []wire.NodeName) (reasons []string) {
	voters, left, nameNodeLeft, voterStops := 0, 0, false, false
	for _, m := range members {
		if !m.Voter {
			continue
		}
		if voters++; slices.Contains(stopping, m.Name) {
			voterStops = true
		} else if following(m) {
			left++
			nameNodeLeft = nameNodeLeft || m.Role == wire.RoleNameNode && m.Unfit == ""
		}
	}
	if voterStops && voters == 1 {
		return []string{"it is the only NameNode, so nothing can be read or written while it is down"}
	}
	if voterStops && left <= voters/2 {
		reasons = append(reasons, fmt.Sprintf("a quorum is %d of the %d voters, and %d would be left running and caught up", voters/2+1, voters, left))
	}
	if voterStops && !nameNodeLeft {
		reasons = append(reasons, "no NameNode that is fit to be the active would be left")
	}
	return reasons
}

// NodeStates are what an AwaitedNode can be asked to reach: first a DataNode's, then a member's.
var NodeStates = []string{
	string(wire.NodeLive), string(wire.NodeLate), string(wire.NodeDead),
	string(wire.Maintenance), string(wire.Decommissioning), string(wire.Decommissioned),
	string(wire.MemberActive), string(wire.MemberStandby), string(wire.MemberFollower), string(wire.MemberUnreachable),
}

// AwaitedNode is a node that is to reach a state.
type AwaitedNode struct {
	Name wire.NodeName
	// State is one of NodeStates. Empty or live is a DataNode that is up and has reported its blocks,
	// whatever its orders, or a member that has caught up.
	State string
	// Since is when the wait began. Only a later heartbeat shows that a DataNode is up.
	Since time.Time
}

// Lacks returns why a node is not yet as it is awaited, or "" if it is. The text changes with progress.
func (c *Client) Lacks(ctx context.Context, want AwaitedNode) (string, error) {
	waited := time.Since(want.Since)
	nodes, err := c.AllNodes(ctx)
	if err != nil {
		return "", err
	}
	if want.State == string(wire.NodeLive) {
		want.State = ""
	}
	forMembers := slices.Index(NodeStates, want.State) >= slices.Index(NodeStates, string(wire.MemberActive))
	if node, found := findNode(nodes, want.Name); found {
		if forMembers {
			return "", wire.Invalid.Errorf("%s is a DataNode, and is never %s", want.Name, want.State)
		}
		return dataNodeLacks(node, want.State, waited), nil
	}
	members, err := c.membersIncluding(ctx, want.Name)
	if err != nil {
		return "", err
	}
	if !forMembers && want.State != "" {
		return "", wire.Invalid.Errorf("%s is not a DataNode, and is never %s", want.Name, want.State)
	}
	member, _ := members.Named(want.Name)
	return memberLacks(member, want.State), nil
}

func dataNodeLacks(node wire.NodeStatus, state string, waited time.Duration) string {
	switch {
	case state == string(node.State), state != "" && state == string(node.Service):
		return ""
	case state != "" && node.Drain != nil && !node.Drain.Safe:
		return strings.TrimSuffix(fmt.Sprintf("%s is %s, with %d blocks to go: %s", node.Name, node.Service, node.Drain.Blocks, node.Drain.Obstacle), ": ")
	case state != "":
		return fmt.Sprintf("%s is %s", node.Name, node.Condition())
	case node.State != wire.NodeLive || node.Silent > waited:
		return fmt.Sprintf("%s sends no heartbeat", node.Name)
	case !node.Reported:
		return fmt.Sprintf("%s has reported %d blocks so far", node.Name, node.Blocks)
	}
	return ""
}

func memberLacks(m MemberReport, state string) string {
	switch {
	case state != "" && state != string(m.State), state == "" && !m.Answers():
		return fmt.Sprintf("%s is %s", m.Name, m.State)
	case m.Answers() && (!following(m) || !m.Voter && m.Role != wire.RoleCheckpointNode):
		return fmt.Sprintf("%s is catching up, and has applied transaction %d", m.Name, m.Applied)
	case state == "" && m.Role == wire.RoleNameNode && m.Unfit != "":
		return fmt.Sprintf("%s is not fit to be the active: %s", m.Name, m.Unfit)
	}
	return ""
}
