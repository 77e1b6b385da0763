package ha

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// shownHashDigits is enough for a person to see that two hashes differ.
const shownHashDigits = 12

// MemberJSON is a member as --json shows it.
type MemberJSON struct {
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
	Hash           string           `json:"hash,omitempty"`
	HashedAt       wire.TxID        `json:"hashed_at,omitempty"`
}

// Describe returns the members as --json shows them.
func Describe(group client.Group) []MemberJSON {
	members := make([]MemberJSON, len(group))
	for i, m := range group {
		members[i] = MemberJSON{
			Name: m.Name, Role: m.Role, State: m.State, Term: m.Term, Applied: m.Applied, Address: m.Address,
			Voter: m.Voter, Leader: m.Leader, Lagging: m.Lagging, Checkpoint: m.Checkpoint, Note: text.MemberNote(m),
		}
		if m.CheckpointTime != 0 {
			members[i].CheckpointTime = m.CheckpointTime.Std()
		}
	}
	return members
}

func statusCommand(env *shell.Env) *cobra.Command {
	var verify bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Ask each member how it is",
		Long: `Ask each member how it is. This needs no quorum, and exits with 0 whenever a NameNode answers.
If none does, give the address of a JournalNode or checkpoint node with --set namenodes=HOST:PORT.

With --verify, each NameNode and checkpoint node also hashes its namespace at one transaction. That needs
a quorum and an administrator, and exits with 1 if the hashes differ, or with 3 if one is lacking.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return showStatus(cmd.Context(), env, verify) },
	}
	cmd.Flags().BoolVar(&verify, "verify", false, "compare the members' namespaces")
	return cmd
}

func showStatus(ctx context.Context, env *shell.Env, verify bool) error {
	cluster, err := env.Client()
	if err != nil {
		return err
	}
	var compared wire.CompareNamespacesReply
	if verify {
		if compared, err = client.QueryPatiently(ctx, cluster, wire.CompareNamespaces, &wire.Empty{}); err != nil {
			return err
		}
	}
	group, err := cluster.Members(ctx)
	if err != nil {
		return err
	}
	members := Describe(group)
	for _, h := range compared.Hashes {
		if i := slices.IndexFunc(members, func(m MemberJSON) bool { return m.Name == h.Name }); i >= 0 && h.Error == nil {
			members[i].Hash, members[i].HashedAt = h.Hash, compared.TxID
		}
	}
	if env.JSON {
		for _, member := range members {
			env.PrintJSON(member)
		}
	} else {
		PrintTable(env, members)
		env.Infof("")
		env.Infof("%s", text.GroupVerdict(group))
	}
	if !verify {
		return nil
	}
	if err := judge(compared); err != nil {
		return err
	}
	env.Infof("The namespace is the same on %s at transaction %d.", text.Count(len(compared.Hashes), "member"), compared.TxID)
	return nil
}

func judge(compared wire.CompareNamespacesReply) (lacking error) {
	var first wire.NamespaceHash
	for _, h := range compared.Hashes {
		switch {
		case h.Error != nil:
			lacking = wire.Unavailable.Errorf("%s gave no hash: %v", h.Name, h.Error)
		case first.Hash == "":
			first = h
		case h.Hash != first.Hash:
			return wire.Corrupt.Errorf("the namespaces of %s and %s differ at transaction %d; "+
				"take a backup and a copy of each member's directory, then `dfsctl ha replace` the odd one out", first.Name, h.Name, compared.TxID)
		}
	}
	return lacking
}

// PrintTable lists members for people.
func PrintTable(env *shell.Env, members []MemberJSON) {
	rows := [][]string{{"NAME", "ROLE", "STATE", "VOTES", "TERM", "APPLIED", "CHECKPOINT", "ADDRESS"}}
	for _, m := range members {
		votes, figures := "no", []string{"-", "-", "-"}
		if m.Voter {
			votes = "yes"
		}
		if m.Term != 0 {
			age := text.Age(max(time.Since(m.CheckpointTime), 0))
			figures = []string{fmt.Sprint(m.Term), fmt.Sprint(m.Applied), fmt.Sprintf("%d, %s ago", m.Checkpoint, age)}
		}
		rows = append(rows, slices.Concat([]string{string(m.Name), cmp.Or(string(m.Role), "-"), string(m.State), votes}, figures, []string{cmp.Or(m.Address, "-")}))
	}
	if slices.ContainsFunc(members, func(m MemberJSON) bool { return m.Hash != "" }) {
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
