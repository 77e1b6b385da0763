package members

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// shownHashDigits is enough for a person to see that two hashes differ.
const shownHashDigits = 12

// JSON is a member as --json shows it.
type JSON struct {
	Name           wire.NodeName    `json:"name"`
	Role           wire.Role        `json:"role"`
	State          wire.MemberState `json:"state"`
	Term           wire.Term        `json:"term"`
	Applied        wire.TxID        `json:"applied"`
	Address        string           `json:"address"`
	Voter          bool             `json:"voter"`
	Leader         wire.NodeName    `json:"leader"`
	Lagging        bool             `json:"lagging"`
	Checkpoint     wire.TxID        `json:"checkpoint"`
	CheckpointTime time.Time        `json:"checkpoint_time,omitzero"`
	Note           string           `json:"note"`
	Release        string           `json:"version"`
	Hash           string           `json:"hash,omitempty"`
	HashedAt       wire.TxID        `json:"hashed_at,omitempty"`
	// CopyHolders and CopyAge describe the DataNodes' copy of the metadata. Only the active has them.
	CopyHolders []wire.NodeName `json:"copy_holders,omitempty"`
	CopyAge     *float64        `json:"copy_age_seconds,omitempty"`
}

// Describe returns the members as --json shows them.
func Describe(group client.Group) []JSON {
	members := make([]JSON, len(group))
	for i, m := range group {
		members[i] = JSON{
			Name: m.Name, Role: m.Role, State: m.State, Term: m.Term, Applied: m.Applied, Address: m.Address,
			Voter: m.Voter, Leader: m.Leader, Lagging: m.Lagging, Checkpoint: m.Checkpoint, Note: text.MemberNote(m), Release: m.Release,
		}
		if c := m.MetadataCopy; c != nil && len(c.Holders) > 0 {
			members[i].CopyHolders, members[i].CopyAge = c.Holders, new(float64(c.Age.Milliseconds())/1000)
		}
		if m.CheckpointTime != 0 {
			members[i].CheckpointTime = m.CheckpointTime.Std()
		}
	}
	return members
}

// PrintTable lists members for people.
func PrintTable(env *shell.Env, members []JSON) {
	rows := [][]string{{"NAME", "ROLE", "STATE", "VOTES", "TERM", "APPLIED", "CHECKPOINT", "ADDRESS", "VERSION"}}
	for _, m := range members {
		votes, figures := "no", []string{"-", "-", "-"}
		if m.Voter {
			votes = "yes"
		}
		if m.Term != 0 {
			age := text.Age(max(time.Since(m.CheckpointTime), 0))
			figures = []string{fmt.Sprint(m.Term), fmt.Sprint(m.Applied), fmt.Sprintf("%d, %s ago", m.Checkpoint, age)}
		}
		rows = append(rows, slices.Concat([]string{string(m.Name), cmp.Or(string(m.Role), "-"), string(m.State), votes}, figures, []string{cmp.Or(m.Address, "-"), cmp.Or(m.Release, "-")}))
	}
	if slices.ContainsFunc(members, func(m JSON) bool { return m.Hash != "" }) {
		rows[0] = append(rows[0], "HASH")
		for i, m := range members {
			rows[i+1] = append(rows[i+1], cmp.Or(m.Hash[:min(len(m.Hash), shownHashDigits)], "-"))
		}
	}
	env.PrintTable(rows)
	gap := "\n"
	for _, m := range members {
		if m.Note != "" {
			env.Printf("%s%s\n", gap, text.Escape(string(m.Name)+": "+m.Note))
			gap = ""
		}
	}
}
