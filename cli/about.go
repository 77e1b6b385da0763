package cli

import (
	"runtime"

	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
	"dfsctl/wire"
)

func versionCommand(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print the version",
	}
	return env.Define(func(j *shell.Job, _ []string) error {
		printVersion(j.Env)
		return nil
	}, cmd)
}

func printVersion(env *shell.Env) {
	platform := runtime.GOOS + "/" + runtime.GOARCH
	if env.JSON {
		env.PrintJSON(map[string]string{"version": wire.Release, "go": runtime.Version(), "platform": platform})
		return
	}
	env.Printf("dfsctl %s %s %s\n", wire.Release, runtime.Version(), platform)
}

// completionCommand replaces cobra's own, which succeeds when it is given a shell that it does not know.
func completionCommand(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "completion bash|zsh|fish",
		Short: "Print a shell's completion script",
		Example: `  source <(dfsctl completion bash)
  dfsctl completion zsh > "${fpath[1]}/_dfsctl"
  dfsctl completion fish > ~/.config/fish/completions/dfsctl.fish`,
		ValidArgs: []string{"bash", "zsh", "fish"},
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
	}
	return env.Define(func(j *shell.Job, args []string) error {
		switch args[0] {
		case "zsh":
			return cmd.Root().GenZshCompletion(j.Stdout)
		case "fish":
			return cmd.Root().GenFishCompletion(j.Stdout, true)
		}
		return cmd.Root().GenBashCompletionV2(j.Stdout, true)
	}, cmd)
}
