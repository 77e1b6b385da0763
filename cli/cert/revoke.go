package cert

import (
	"bytes"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/authority"
	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// longestCatchUp is how long revoke waits for this host's clock to pass the NameNode's.
const longestCatchUp = 5 * time.Second

func revokeCommand(env *shell.Env) *cobra.Command {
	var authorityDir, except string
	cmd := &cobra.Command{
		Use:   "revoke NAME",
		Short: "End every certificate that a user or a node has had so far",
		Long: `End every certificate that NAME has had so far, and its block tokens, on open connections too.
It cannot be undone, but a certificate that is issued or renewed afterwards works. Files stay as they are.

With --ca, a misspelt name is caught, and the authority's clock need not be right.`,
		Example: `  dfsctl cert revoke ann --ca ca
  dfsctl cert renew nn1 --ca ca --out nn1 && dfsctl cert revoke nn1 --except nn1`,
		Args: cobra.ExactArgs(1),
	}
	cmd.Flags().StringVar(&authorityDir, "ca", "", "the authority's `DIR`")
	cmd.Flags().StringVar(&except, "except", "", "spare the certificate in this `DIR`, and any newer one")
	return env.Define(func(j *shell.Job, args []string) error {
		request, err := revocationOf(j.Env, args[0], authorityDir, except)
		if err != nil {
			return err
		}
		return revoke(j, request)
	}, cmd)
}

func revocationOf(env *shell.Env, name, authorityDir, except string) (*wire.RevokeRequest, error) {
	request := &wire.RevokeRequest{Revocation: wire.Revocation{Name: name, Through: wire.SerialAt(time.Now())}}
	if err := authority.CheckName(name); err != nil {
		return nil, err
	}
	if authorityDir != "" {
		a, err := authority.Open(authorityDir)
		if err != nil {
			return nil, err
		}
		if err := checkCluster(env, a); err != nil {
			return nil, err
		}
		newest, err := a.Newest(name)
		if err != nil {
			return nil, err
		}
		if newest.Name == "" {
			return nil, wire.NotFound.Errorf("the authority in %s has issued nothing to %s; see `dfsctl cert ls`", authorityDir, name)
		}
		request.Through = max(request.Through, newest.Serial)
	}
	if except != "" {
		_, spared, err := authority.ReadHolder(name, except)
		if err != nil {
			return nil, err
		}
		request.Through, request.Exact = spared.Serial-1, true
	}
	return request, nil
}

// checkCluster returns an error unless the configured credentials are from this authority.
func checkCluster(env *shell.Env, a *authority.Folder) error {
	conf, err := env.Settings("credentials")
	if err != nil {
		return err
	}
	files, err := wire.ReadPEM(conf.Credentials)
	if err == nil && !bytes.Equal(files.Authority, a.Certificate) {
		return shell.Usagef("the configured cluster has another authority than the one in %s; choose its cluster with --config FILE", a.Dir)
	}
	return shell.Usage(err)
}

func revoke(j *shell.Job, request *wire.RevokeRequest) error {
	if err := j.Connect(); err != nil {
		return err
	}
	done, err := client.Change(j.Ctx, j.DFS, wire.Revoke, request)
	if err != nil {
		return err
	}
	through := done.Through.Time()
	if ahead := time.Until(through); ahead > longestCatchUp {
		j.Warnf("this host's clock is behind, so what it issues to %s in the next %v is revoked too", done.Name, ahead.Round(time.Second))
	} else {
		time.Sleep(ahead)
	}
	j.Announce(map[string]any{"name": done.Name, "through": through},
		"Revoked the certificates of %s that were issued up to %s.", done.Name, through.Format(time.DateTime))
	return nil
}
