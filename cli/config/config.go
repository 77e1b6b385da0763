// Package config has `dfsctl config`, which shows, checks and changes settings.
package config

import (
	"cmp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/policy"
	"dfsctl/cli/internal/role"
	"dfsctl/cli/internal/settings"
	"dfsctl/cli/shell"
)

// policyTimeout is short because people look at their settings most when the cluster does not answer.
const policyTimeout = 2 * time.Second

type settingJSON struct {
	Key     string         `json:"key"`
	Value   any            `json:"value"`
	Source  string         `json:"source"`
	Scope   settings.Scope `json:"scope"`
	Meaning string         `json:"meaning"`
}

// Command returns `dfsctl config`.
func Command(env *shell.Env) *cobra.Command {
	cmd := env.Define(showSettings, &cobra.Command{
		Use:   "config",
		Short: "Show, check and change settings",
		Long: `Print every setting with its value, source and meaning. The settings for the
whole cluster, called its policy, are fetched from the cluster if it answers.`,
	})
	cmd.AddCommand(env.Define(setPolicy, &cobra.Command{
		Use:     "set KEY=VALUE... | KEY VALUE",
		Short:   "Change the policy of the running cluster",
		Long:    "Change the policy of the running cluster, at once and for everyone. Several\nchanges are made together, or not at all. Turning the trash off, with\ntrash_period=0, asks first.",
		Example: "  dfsctl config set trash_period=7d\n  dfsctl config set late_after=10s dead_after=1m",
		Args:    cobra.MinimumNArgs(1),
	}), env.Define(checkSettings, &cobra.Command{
		Use:   "check [FILE]",
		Short: "Check a file of settings and its credentials, without a cluster",
		Long: `Check a file of settings and its credentials, without a cluster. A node's file
must also have what its role needs to start.`,
		Args: cobra.MaximumNArgs(1),
	}))
	return cmd
}

// livePolicy returns settings that hold the cluster's policy, or nil if it cannot be had.
func livePolicy(j *shell.Job, conf *settings.Settings) *settings.Settings {
	if conf.Require("namenodes", "credentials") != nil {
		return nil
	}
	live := settings.Default()
	err := j.Connect()
	if err == nil {
		live.Policy, _, err = j.DFS.Policy(j.Ctx)
	}
	if err != nil {
		j.Warnf("the cluster's policy may differ from what is shown: %v", err)
		return nil
	}
	return live
}

func showSettings(j *shell.Job, _ []string) error {
	j.DefaultTimeout(policyTimeout)
	conf, err := j.Settings()
	if err != nil {
		return err
	}
	live := livePolicy(j, conf)
	rows := [][]string{{"KEY", "VALUE", "SOURCE", "MEANING"}}
	for i, key := range conf.Keys() {
		source := conf.Source(key.Name)
		if live != nil && (key.Scope == settings.Policy || key.Scope == settings.Preference && !conf.IsSet(key.Name)) {
			key, source = live.Keys()[i], "cluster"
		}
		if j.JSON {
			j.PrintJSON(settingJSON{key.Name, key.Value.Data(), source, key.Scope, key.Meaning})
		}
		rows = append(rows, []string{key.Name, cmp.Or(key.Value.String(), "-"), strings.Replace(source, conf.File+":", "line ", 1), key.Meaning})
	}
	if !j.JSON {
		j.Printf("File: %s\n\n", j.Text(cmp.Or(conf.File, "none; `dfsctl local start` makes one")))
		j.PrintTable(rows)
	}
	return nil
}

func checkSettings(j *shell.Job, args []string) error {
	if len(args) == 1 {
		if j.ConfigFile = args[0]; j.ConfigFile == "" {
			return shell.ErrEmpty("FILE")
		}
	}
	conf, err := j.Settings()
	if err != nil {
		return err
	}
	if conf.File == "" {
		return shell.Usage(conf.Require("credentials"))
	}
	if conf.IsSet("credentials") {
		credentials, err := j.Credentials()
		if err != nil {
			return shell.Usagef("%s: %w", conf.Source("credentials"), err)
		}
		if time.Now().After(credentials.Expires) {
			return shell.Usagef("%s: the certificate expired on %s; see `dfsctl cert renew`", conf.Source("credentials"), credentials.Expires.Format(time.DateOnly))
		}
		if err := role.Check(conf, credentials.Identity.Role); err != nil {
			return err
		}
	}
	j.Announce(map[string]any{"file": conf.File, "ok": true}, "%s is OK", conf.File)
	return nil
}

func setPolicy(j *shell.Job, assignments []string) error {
	if len(assignments) == 2 && !strings.Contains(assignments[0], "=") {
		assignments = []string{assignments[0] + "=" + assignments[1]}
	}
	wanted := settings.Default()
	if err := wanted.Assign(assignments); err != nil {
		return shell.Usage(err)
	}
	for _, key := range wanted.Assigned() {
		if key.Scope == settings.Local {
			return shell.Usagef("%s is not cluster policy; set it in the file of the node or user that it is for", key.Name)
		}
	}
	if err := j.Connect(); err != nil {
		return err
	}
	if err := policy.Change(j, assignments...); err != nil {
		return err
	}
	for _, key := range wanted.Assigned() {
		j.Announce(settingJSON{key.Name, key.Value.Data(), "cluster", key.Scope, key.Meaning}, "%s is now %s", key.Name, key.Value)
	}
	return nil
}
