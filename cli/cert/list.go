package cert

import (
	"cmp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/authority"
	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// askTimeout is short, because the list is of use without a cluster.
const askTimeout = 2 * time.Second

type certificateJSON struct {
	Name    string    `json:"name"`
	Role    wire.Role `json:"role"`
	Groups  []string  `json:"groups"`
	Issued  time.Time `json:"issued"`
	Expires time.Time `json:"expires"`
}

func describe(h wire.Holder) certificateJSON {
	return certificateJSON{h.Name, h.Role, append([]string{}, h.Groups...), h.Serial.Time(), h.Expires}
}

type listedJSON struct {
	certificateJSON
	State string `json:"state"`
	// Authority is absent if that is retired.
	Authority wire.AuthorityID `json:"authority,omitempty"`
	// Revoked is absent if the cluster did not say.
	Revoked *bool `json:"revoked,omitempty"`
}

func listCommand(env *shell.Env, authorityDir *string) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "ls --ca DIR",
		Aliases: []string{"list"},
		Short:   "List the certificates that an authority has issued",
		Long: `List the certificates that an authority has issued. Each is valid, expiring
(within 30 days), expired or revoked. Revoked certificates are marked only if
the cluster answers and you are an administrator. Certificates from a retired
authority count as revoked. While the authority is being replaced, a column
shows which authority issued each certificate.`,
	}
	return env.Define(func(j *shell.Job, _ []string) error {
		j.DefaultTimeout(askTimeout)
		return list(j, *authorityDir)
	}, cmd)
}

func list(j *shell.Job, authorityDir string) error {
	a, err := authority.Open(authorityDir)
	if err != nil {
		return err
	}
	all, err := a.Issued()
	if err != nil {
		return err
	}
	revoked, unknown := revocations(j, a)
	if unknown != nil {
		j.Warnf("revoked certificates are not marked, because the cluster could not be asked: %v", unknown)
	}
	rows := [][]string{{"NAME", "ROLE", "GROUPS", "ISSUED", "EXPIRES", "STATE"}}
	trust := a.Trust()
	if trust.Replaced != "" {
		rows[0] = append(rows[0], "AUTHORITY")
	}
	ages := map[wire.AuthorityID]string{trust.Authority: "new", trust.Replaced: "old"}
	for _, holder := range all {
		ended := holder.Authority == "" || revoked.EndsHolder(holder.Identity)
		c := listedJSON{certificateJSON: describe(holder), State: stateOf(time.Until(holder.Expires), ended), Authority: holder.Authority}
		if unknown == nil {
			c.Revoked = &ended
		}
		if j.JSON {
			j.PrintJSON(c)
		}
		groups := cmp.Or(strings.Join(c.Groups, ","), "-")
		row := []string{c.Name, string(c.Role), groups, c.Issued.Format(time.DateTime), c.Expires.Local().Format(time.DateOnly), c.State}
		if trust.Replaced != "" {
			row = append(row, cmp.Or(ages[holder.Authority], "retired"))
		}
		rows = append(rows, row)
	}
	if !j.JSON {
		j.PrintTable(rows)
	}
	switch expires := trust.Expires.Std(); {
	case trust.Replaced != "":
		j.Warnf("the authority %s is replacing %s. To see what is left and to finish, run `%s`", trust.Authority, trust.Replaced, commandFor("retire-authority", a))
	case time.Until(expires) < wire.AuthorityNotice:
		j.Warnf("the authority expires on %s, and all these certificates stop working then. Run `%s`", expires.Local().Format(time.DateOnly), commandFor("replace-authority", a))
	}
	return nil
}

func stateOf(left time.Duration, revoked bool) string {
	switch {
	case revoked:
		return "revoked"
	case left <= 0:
		return "expired"
	case left < wire.ExpiryNotice:
		return "expiring"
	}
	return "valid"
}

func revocations(j *shell.Job, a *authority.Folder) (wire.Revocations, error) {
	if err := checkCluster(j.Env, a); err != nil {
		return nil, err
	}
	if err := j.Connect(); err != nil {
		return nil, err
	}
	reply, err := client.Query(j.Ctx, j.DFS, wire.ListRevocations, &wire.Empty{})
	return reply.Revoked, err
}
