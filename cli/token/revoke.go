package token

import (
	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
	"dfsctl/node/gateway/hadooptoken"
	"dfsctl/wire"
	"dfsctl/wire/pattern"
)

func revokeCommand(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "revoke ID|TOKEN...",
		Short: "Revoke tokens",
		Long: `Revoke tokens. Give each token's ID from "dfsctl token ls", or the token itself.
Transfers under way are cut off. To revoke all of a user's tokens and
certificates, use "dfsctl cert revoke".`,
		Example: "  dfsctl token revoke 3fa94c01b7e2",
		Args:    cobra.MinimumNArgs(1),
	}
	return env.Define(func(j *shell.Job, args []string) error {
		ids, err := idsOf(args)
		if err != nil {
			return err
		}
		if err := j.Connect(); err != nil {
			return err
		}
		for _, id := range ids {
			switch err := j.DFS.RevokeToken(j.Ctx, id); {
			case wire.KindOf(err) == wire.NotFound:
				j.Report("", err)
			case err != nil:
				return err
			default:
				j.Announce(map[string]wire.TokenID{"id": id}, "Revoked the token %s.", id)
			}
		}
		return nil
	}, cmd)
}

var idPattern = pattern.Lazy(`^[0-9a-f]{12}$`)

// idsOf never repeats or sends what it is given, which may be most of a secret.
func idsOf(args []string) ([]wire.TokenID, error) {
	ids := make([]wire.TokenID, len(args))
	for i, arg := range args {
		if idPattern().MatchString(arg) {
			ids[i] = wire.TokenID(arg)
			continue
		}
		secret, err := hadooptoken.SecretOf(arg)
		if err != nil {
			return nil, shell.Usagef("argument %d is neither a token nor the ID of one; see `dfsctl token ls`", i+1)
		}
		ids[i] = secret.Digest().ID()
	}
	return ids, nil
}
