// Package token has the commands for access tokens, with which people prove themselves to a gateway.
package token

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/spelling"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// Command returns `dfsctl token`.
func Command(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{Use: "token", Short: "Issue, list and revoke tokens for the gateway"}
	cmd.Annotations = map[string]string{shell.Secret: "yes"} // a token may be given by mistake for its ID
	cmd.AddCommand(issueCommand(env), listCommand(env), revokeCommand(env))
	return cmd
}

type tokenJSON struct {
	ID      wire.TokenID `json:"id"`
	User    string       `json:"user"`
	Groups  []string     `json:"groups"`
	Admin   bool         `json:"admin"`
	Issuer  string       `json:"issuer"`
	Issued  time.Time    `json:"issued"`
	Expires time.Time    `json:"expires"`
	// Token is there only when it is issued.
	Token string `json:"token,omitempty"`
	// So are these, for S3.
	AccessKey wire.TokenID       `json:"access_key,omitempty"`
	SecretKey wire.SigningSecret `json:"secret_key,omitempty"`
}

func describe(t wire.AccessToken) tokenJSON {
	return tokenJSON{ID: t.ID, User: t.User, Groups: append([]string{}, t.Groups...), Admin: t.Admin, Issuer: t.Issuer, Issued: t.Issued.Std(), Expires: t.Expires.Std()}
}

func listCommand(env *shell.Env) *cobra.Command {
	return env.Define(shell.Connected(list), &cobra.Command{
		Use:     "ls [USER]",
		Aliases: []string{"list"},
		Short:   "List the tokens that are neither expired nor revoked",
		Long: `List the tokens that are neither expired nor revoked, oldest first. An
administrator sees everyone's.`,
		Args: cobra.MaximumNArgs(1),
	})
}

func list(j *shell.Job, users []string) error {
	var tokens []wire.AccessToken
	var others []string
	for token, err := range j.DFS.Tokens(j.Ctx) {
		if err != nil {
			return err
		}
		if len(users) == 0 || token.User == users[0] {
			tokens = append(tokens, token)
		} else {
			others = append(others, token.User)
		}
	}
	if len(tokens) == 0 && len(others) > 0 {
		if nearest := spelling.Nearest(users[0], others); nearest != "" {
			j.Warnf("%s has no token, but %s has", users[0], nearest)
		}
	}
	slices.SortStableFunc(tokens, func(a, b wire.AccessToken) int { return cmp.Compare(a.Issued, b.Issued) })
	rows := [][]string{{"ID", "USER", "ROLE", "GROUPS", "ISSUER", "ISSUED", "EXPIRES"}}
	for _, token := range tokens {
		t, role := describe(token), wire.RoleUser
		if t.Admin {
			role = wire.RoleAdmin
		}
		if j.JSON {
			j.PrintJSON(t)
		}
		rows = append(rows, []string{
			string(t.ID), t.User, string(role), cmp.Or(strings.Join(t.Groups, ","), "-"), t.Issuer, t.Issued.Format(time.DateTime), t.Expires.Format(time.DateTime),
		})
	}
	if !j.JSON {
		j.PrintTable(rows)
	}
	return nil
}
