package cert

import (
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
		Short: "Revoke every certificate that a user or a node has had so far",
		Long: `Revoke every certificate that the user or node NAME has had so far, and all of
NAME's tokens. This takes effect at once, also on open connections. It cannot be
undone, but a certificate that is issued or renewed afterwards works. Files stay
as they are.

To catch typing mistakes, the command needs --yes for a name that it does not
know. It knows the cluster's nodes, and the users who have a home directory or a
token. With --ca, it also knows everyone to whom the authority has issued a
certificate, and revokes those certificates even if the issuing host's clock was
ahead.`,
		Example: `  dfsctl cert revoke ann --ca ca
  dfsctl cert renew nn1 --ca ca --out nn1 && dfsctl cert revoke nn1 --except nn1`,
		Args: cobra.ExactArgs(1),
	}
	cmd.Flags().StringVar(&authorityDir, "ca", "", "the authority's `DIR`")
	cmd.Flags().StringVar(&except, "except", "", "spare the certificate in this `DIR`, and any newer one")
	return env.Define(func(j *shell.Job, args []string) error {
		request, err := revocationOf(j, args[0], authorityDir, except)
		if err != nil {
			return err
		}
		done, err := revoke(j, request)
		if err == nil {
			announceRevocation(j, done)
		}
		return err
	}, cmd)
}

func revocationOf(j *shell.Job, name, authorityDir, except string) (*wire.RevokeRequest, error) {
	request := &wire.RevokeRequest{Revocation: wire.Revocation{Name: name, Through: wire.SerialAt(time.Now())}}
	if err := authority.CheckName(name); err != nil {
		return nil, err
	}
	var a *authority.Folder
	if authorityDir != "" {
		var err error
		if a, err = authority.Open(authorityDir); err != nil {
			return nil, err
		}
		if err := checkCluster(j.Env, a); err != nil {
			return nil, err
		}
		newest, err := a.Newest(name)
		if err != nil {
			return nil, err
		}
		request.Through = max(request.Through, newest.Serial)
	}
	if except != "" {
		_, spared, err := authority.ReadHolder(name, except)
		if err != nil {
			return nil, err
		}
		request.Through, request.Exact = spared.Serial-1, true
	} else if !j.Yes {
		return request, checkKnown(j, a, name)
	}
	return request, nil
}

// checkCluster returns an error unless the configured credentials are from this authority.
func checkCluster(env *shell.Env, a *authority.Folder) error {
	files, err := configuredCredentials(env)
	if err == nil && !wire.ShareAuthority(files.Authority, a.Certificate) {
		return shell.Usagef("the configured cluster has another authority than the one in %s; choose its cluster with --config FILE", a.Dir)
	}
	return err
}

func configuredCredentials(env *shell.Env) (wire.PEM, error) {
	conf, err := env.Settings("credentials")
	if err != nil {
		return wire.PEM{}, err
	}
	files, err := wire.ReadPEM(conf.Credentials)
	return files, shell.Usage(err)
}

func revoke(j *shell.Job, request *wire.RevokeRequest) (wire.Revocation, error) {
	if err := j.Connect(); err != nil {
		return wire.Revocation{}, err
	}
	return client.Change(j.Ctx, j.DFS, wire.Revoke, request)
}

func announceRevocation(j *shell.Job, done wire.Revocation) {
	through := done.Through.Time()
	if ahead := time.Until(through); ahead > longestCatchUp {
		j.Warnf("this host's clock is behind, so what it issues to %s in the next %v is revoked too", done.Name, ahead.Round(time.Second))
	} else {
		time.Sleep(ahead)
	}
	j.Announce(map[string]any{"name": done.Name, "through": through},
		"Revoked the certificates of %s that were issued up to %s.", done.Name, through.Format(time.DateTime))
}
