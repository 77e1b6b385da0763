package text

import (
	"fmt"
	"strings"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// MemberNote says what is amiss with a member, if anything.
func MemberNote(m client.MemberReport) string {
	switch {
	case m.State == wire.MemberInvited:
		return "waiting to be started on a blank directory"
	case m.Err != nil:
		return m.Err.Error()
	}
	var notes []string
	switch {
	case m.Leader == "" && !m.Diverged:
		notes = append(notes, "it hears from no leader")
	case m.Unfit != "" && (m.Lagging || m.Role == wire.RoleNameNode):
		notes = append(notes, m.Unfit)
	}
	if m.CheckpointError != "" {
		notes = append(notes, "its checkpoint failed: "+m.CheckpointError)
	}
	return strings.Join(notes, "; ")
}

// MetadataCopy says how fresh the DataNodes' copy of the metadata is. It is empty if none is being kept.
func MetadataCopy(group client.Group) string {
	active, found := group.Active()
	switch status := active.MetadataCopy; {
	case !found || status == nil:
		return ""
	case len(status.Holders) == 0:
		return "The metadata is being copied to the DataNodes."
	default:
		return fmt.Sprintf("The copy of the metadata on %s is %s old.", Names(status.Holders), Age(status.Age))
	}
}

// GroupVerdict says whether the group serves, and what it can survive.
func GroupVerdict(group client.Group) string {
	answering, all := group.Votes()
	votes := fmt.Sprintf("%d of %d voters answer", answering, all)
	active, found := group.Active()
	switch spare := group.Spare(); {
	case spare < 0 && !found:
		return fmt.Sprintf("No quorum: %s, and %d must. Start the others. If they are gone for good, see `dfsctl meta restore --help`.", votes, answering-spare)
	case !found:
		return fmt.Sprintf("No NameNode is active yet, though %s.", votes)
	case all == 1:
		return fmt.Sprintf("%s is active, and the only voter. Three would survive the loss of one: see `dfsctl ha add --help`.", active.Name)
	case spare < 1:
		return fmt.Sprintf("%s is active; %s. The loss of one more would stop the cluster.", active.Name, votes)
	default:
		return fmt.Sprintf("%s is active; %s, and %d can fail.", active.Name, votes, spare)
	}
}
