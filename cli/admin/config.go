package admin

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/daemon"
	"dfsctl/cli/internal/settings"
	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// policyPatience is short because people look at their settings most when the cluster does not answer.
const policyPatience = 2 * time.Second

type settingJSON struct {
	Key     string         `json:"key"`
	Value   any            `json:"value"`
	Source  string         `json:"source"`
	Scope   settings.Scope `json:"scope"`
	Meaning string         `json:"meaning"`
}

// ConfigCommand returns `dfsctl config`.
func ConfigCommand(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config",
		Short: "Show, check and change settings",
		Long:  "Print every setting with its value, source and meaning. Policy comes from the cluster, if it answers.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !cmd.Flags().Changed("timeout") {
				env.Timeout = policyPatience
			}
			return showSettings(cmd.Context(), env)
		},
	}
	cmd.AddCommand(&cobra.Command{
		Use:     "set KEY=VALUE... | KEY VALUE",
		Short:   "Change the policy of the running cluster",
		Long:    "Change the policy of the running cluster, at once and for everyone. Several changes are made together, or not at all.",
		Example: "  dfsctl config set trash_period=7d\n  dfsctl config set late_after=10s dead_after=1m",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 2 && !strings.Contains(args[0], "=") {
				args = []string{args[0] + "=" + args[1]}
			}
			return setPolicy(cmd.Context(), env, args)
		},
	}, &cobra.Command{
		Use:   "check [FILE]",
		Short: "Check a file of settings and its credentials, without a cluster",
		Long:  "Check a file of settings and its credentials, without a cluster. A node's file must also have what its role needs to start.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 1 {
				env.ConfigFile = args[0]
			}
			return checkSettings(env)
		},
	})
	return cmd
}

// livePolicy returns settings that hold the cluster's policy, or nil if it cannot be had.
func livePolicy(ctx context.Context, env *shell.Env, conf *settings.Settings) *settings.Settings {
	if conf.Require("namenodes", "credentials") != nil {
		return nil
	}
	live := settings.Default()
	cluster, err := env.Client()
	if err == nil {
		live.Policy, _, err = cluster.Policy(ctx)
	}
	if err != nil {
		env.Warnf("the cluster's policy may differ from what is shown: %v", err)
		return nil
	}
	return live
}

func showSettings(ctx context.Context, env *shell.Env) error {
	conf, err := env.Settings()
	if err != nil {
		return err
	}
	live := livePolicy(ctx, env, conf)
	rows := [][]string{{"KEY", "VALUE", "SOURCE", "MEANING"}}
	for i, key := range conf.Keys() {
		source := conf.Source(key.Name)
		if live != nil && (key.Scope == settings.Policy || key.Scope == settings.Preference && !conf.IsSet(key.Name)) {
			key, source = live.Keys()[i], "cluster"
		}
		if env.JSON {
			env.PrintJSON(settingJSON{key.Name, key.Value.Data(), source, key.Scope, key.Meaning})
		}
		rows = append(rows, []string{key.Name, cmp.Or(key.Value.String(), "-"), strings.Replace(source, conf.File+":", "line ", 1), key.Meaning})
	}
	if !env.JSON {
		env.Printf("File: %s\n\n", env.Text(cmp.Or(conf.File, "none; `dfsctl local start` makes one")))
		env.PrintTable(rows)
	}
	return nil
}

func checkSettings(env *shell.Env) error {
	conf, err := env.Settings()
	if err != nil {
		return err
	}
	if conf.File == "" {
		return shell.Usage(conf.Require("credentials"))
	}
	if conf.IsSet("credentials") {
		credentials, err := env.Credentials()
		if err != nil {
			return shell.Usagef("%s: %w", conf.Source("credentials"), err)
		}
		if time.Now().After(credentials.Expires) {
			return shell.Usagef("%s: the certificate expired on %s; see `dfsctl cert renew`", conf.Source("credentials"), credentials.Expires.Format(time.DateOnly))
		}
		if err := daemon.Check(conf, credentials.Identity.Role); err != nil {
			return err
		}
	}
	env.Announce(map[string]any{"file": conf.File, "ok": true}, "%s is OK", conf.File)
	return nil
}

func setPolicy(ctx context.Context, env *shell.Env, assignments []string) error {
	wanted := settings.Default()
	if err := wanted.Assign(assignments); err != nil {
		return shell.Usage(err)
	}
	for _, key := range wanted.Assigned() {
		if key.Scope == settings.Local {
			return shell.Usagef("%s is not cluster policy; set it in the file of the node or user that it is for", key.Name)
		}
	}
	cluster, err := env.Client()
	if err != nil {
		return err
	}
	if err := ChangePolicy(ctx, cluster, assignments); err != nil {
		return err
	}
	for _, key := range wanted.Assigned() {
		env.Announce(settingJSON{key.Name, key.Value.Data(), "cluster", key.Scope, key.Meaning}, "%s is now %s", key.Name, key.Value)
	}
	return nil
}

// ChangePolicy applies assignments to a cluster's policy, keeping what others change meanwhile.
func ChangePolicy(ctx context.Context, cluster *client.Client, assignments []string) error {
	return cluster.UpdatePolicy(ctx, func(policy *wire.Policy) error {
		wanted := settings.Default()
		wanted.Policy = *policy
		err := wanted.Assign(assignments)
		*policy = wanted.Policy
		return shell.Usage(cmp.Or(err, policy.Check()))
	})
}
