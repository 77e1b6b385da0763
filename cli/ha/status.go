package ha

import (
	"slices"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/members"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func statusCommand(env *shell.Env) *cobra.Command {
	var verify bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the state of each NameNode, JournalNode and checkpoint node",
		Long: `Show the state of each member. This needs no quorum, and exits with 0 whenever a
NameNode answers. If none does, give the address of a JournalNode or checkpoint
node with --set namenodes=HOST:PORT.

With --verify, each NameNode and checkpoint node also hashes its namespace at
one transaction. That needs a quorum and an administrator, and exits with 1 if
the hashes differ, or with 3 if a member gives no hash.`,
	}
	cmd.Flags().BoolVar(&verify, "verify", false, "compare the members' namespaces")
	return env.Define(shell.Connected(func(j *shell.Job, _ []string) error { return showStatus(j, verify) }), cmd)
}

func showStatus(j *shell.Job, verify bool) error {
	var compared wire.CompareNamespacesReply
	if verify {
		var err error
		if compared, err = client.QueryPatiently(j.Ctx, j.DFS, wire.CompareNamespaces, &wire.Empty{}); err != nil {
			return err
		}
	}
	group, err := j.DFS.Members(j.Ctx)
	if err != nil {
		return err
	}
	described := members.Describe(group)
	for _, h := range compared.Hashes {
		if i := slices.IndexFunc(described, func(m members.JSON) bool { return m.Name == h.Name }); i >= 0 && h.Error == nil {
			described[i].Hash, described[i].HashedAt = h.Hash, compared.TxID
		}
	}
	if j.JSON {
		for _, member := range described {
			j.PrintJSON(member)
		}
	} else {
		members.PrintTable(j.Env, described)
		j.Infof("")
		j.Infof("%s", text.GroupVerdict(group))
		if line := text.MetadataCopy(group); line != "" {
			j.Infof("%s", line)
		}
	}
	if !verify {
		return nil
	}
	if err := checkHashes(compared); err != nil {
		return err
	}
	j.Infof("The namespace is the same on %s at transaction %d.", text.Count(len(compared.Hashes), "member"), compared.TxID)
	return nil
}

func checkHashes(compared wire.CompareNamespacesReply) (lacking error) {
	var first wire.NamespaceHash
	for _, h := range compared.Hashes {
		switch {
		case h.Error != nil:
			lacking = wire.Unavailable.Errorf("%s gave no hash: %v", h.Name, h.Error)
		case first.Hash == "":
			first = h
		case h.Hash != first.Hash:
			return wire.Corrupt.Errorf("the namespaces of %s and %s differ at transaction %d; "+
				"take a backup and a copy of each member's directory, then run `dfsctl ha replace` for the member that differs from the others", first.Name, h.Name, compared.TxID)
		}
	}
	return lacking
}
