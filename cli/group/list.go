package group

import (
	"cmp"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/people"
	"dfsctl/cli/internal/spelling"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// source is what decides whether a user is in a group.
type source string

const (
	byCluster     source = "cluster"
	byCertificate source = "certificate"
	byToken       source = "token"
)

type entryJSON struct {
	changeJSON
	Source source    `json:"source"`
	Since  time.Time `json:"since,omitzero"`
}

// entriesOf has one entry for each group and user, in order.
func entriesOf(g *people.Groups) (entries []entryJSON) {
	for _, m := range g.Kept {
		entries = append(entries, entryJSON{changeJSON{m.Group, m.User, !m.Removed}, byCluster, m.Since.Std()})
	}
	stated := func(byUser map[string][]string, source source) {
		for user, groups := range byUser {
			for _, group := range groups {
				entries = append(entries, entryJSON{changeJSON: changeJSON{group, user, true}, Source: source})
			}
		}
	}
	stated(g.Certified, byCertificate)
	stated(g.Tokens, byToken)
	compare := func(a, b entryJSON) int { return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.User, b.User)) }
	slices.SortStableFunc(entries, compare) // so that the cluster's word comes first, and stays
	return slices.CompactFunc(entries, func(a, b entryJSON) bool { return compare(a, b) == 0 })
}

func listCommand(env *shell.Env) *cobra.Command {
	var o options
	return o.define(env, o.list, &cobra.Command{
		Use:     "ls [GROUP...]",
		Aliases: []string{"list"},
		Short:   "List who is in which group, and who was removed",
		Long: `List the users that were added to groups or removed from them, and the groups
that are named in tokens. If the authority's folder is found, or is given with
--ca, the groups in its certificates are listed too.

This is for administrators. Anyone can see their own groups with
"dfsctl groups".`,
		Example: "  dfsctl group ls dev --ca ca",
		Args:    cobra.ArbitraryArgs,
	})
}

func (o *options) list(j *shell.Job, wanted []string) error {
	g, err := o.read(j)
	if wire.KindOf(err) == wire.Denied {
		return wire.Denied.Errorf("Permission denied: only an administrator may list the groups; `dfsctl groups` shows your own")
	} else if err != nil {
		return err
	}
	if len(g.Certified) == 0 && !j.Quiet {
		j.Warnf("the groups in certificates are not listed; give --ca DIR to include them")
	}
	names := groupNames(g)
	for _, group := range wanted {
		if slices.Contains(names, group) {
			continue
		}
		if len(g.Of(group)) > 0 {
			return wire.NotFound.Errorf("%s is a user, not a group; for a user's groups, run `dfsctl groups %s`", group, group)
		}
		if nearest := spelling.Nearest(group, names); nearest != "" {
			return wire.NotFound.Errorf("nobody is known to be in the group %.64q; did you mean %s?", group, nearest)
		}
		return wire.NotFound.Errorf("nobody is known to be in the group %.64q", group)
	}
	rows := [][]string{{"GROUP", "USER", "STATE", "SOURCE", "SINCE"}}
	for _, e := range entriesOf(g) {
		if len(wanted) > 0 && !slices.Contains(wanted, e.Group) {
			continue
		}
		if j.JSON {
			j.PrintJSON(e)
		}
		state, since := "member", "-"
		if !e.Member {
			state = "removed"
		}
		if !e.Since.IsZero() {
			since = e.Since.Format(time.DateTime)
		}
		rows = append(rows, []string{e.Group, e.User, state, string(e.Source), since})
	}
	if !j.JSON {
		j.PrintTable(rows)
	}
	return nil
}
