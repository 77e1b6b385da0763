package hdfs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
)

// tool is one of the words that may follow `hdfs`. It has either verbs or only one thing to do.
type tool struct {
	name, short string
	aliases     []string
	verbs       []verb
	only        *verb
	// refused gives the reason for each verb of HDFS's that is not supported.
	refused reasons
	// flagsFirst makes an operand of all that follows the first one.
	flagsFirst bool
}

// reasons says why words are not supported.
type reasons map[string]string

// Reasons that several words have.
const (
	noTierQuotas = "a quota counts all tiers together"
	noFederation = "there is no federation"
)

func (t *tool) command(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use: t.name + " COMMAND [ARG...]", Aliases: t.aliases, Short: t.short, Long: t.short + ".",
		DisableFlagParsing: true, DisableFlagsInUseLine: true,
		Args: cobra.ArbitraryArgs,
	}
	env.Define(func(j *shell.Job, args []string) error {
		c := &call{Job: *j, globals: cmd.Root().PersistentFlags()}
		c.Name, c.Reword = t.name, reasonOnly
		globals, args := takeGlobals(c.globals, foldCommands(args))
		if err := shell.CheckFlags(c.globals, globals); err != nil {
			return err
		} else if err := c.globals.Parse(globals); err != nil {
			return shell.Usage(err)
		}
		if c.JSON {
			return unsupported("--json", "the native commands have it")
		}
		if c.globals.Changed("help") || len(args) > 0 && slices.Contains([]string{"-h", "-help", "-usage", "help"}, args[0]) {
			return cmd.Help()
		}
		return t.run(c, cmd, args)
	}, cmd)
	if t.only != nil {
		cmd.Use = strings.TrimSpace(t.name + " " + t.only.synopsis)
		return cmd
	}
	cmd.Long += " COMMAND is one of:\n"
	for _, v := range t.verbs {
		cmd.Long += "\n  " + v.usage()
	}
	cmd.ValidArgsFunction = t.complete
	return cmd
}

// complete offers the verbs, and then whatever the native command of that name does.
func (t *tool) complete(cmd *cobra.Command, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		for _, v := range t.verbs {
			if strings.HasPrefix(v.name, typed) {
				names = append(names, v.name)
			}
		}
	} else if native, _, _ := cmd.Root().Find([]string{strings.TrimPrefix(args[0], "-")}); native.ValidArgsFunction != nil && t.flagsFirst {
		native.SetContext(cmd.Context())
		return native.ValidArgsFunction(native, slices.DeleteFunc(slices.Clone(args), isFlag), typed)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (t *tool) run(c *call, cmd *cobra.Command, args []string) error {
	args, err := c.takeGenericOptions(args)
	if err != nil {
		return err
	}
	v, usage := t.only, cmd.UseLine()
	if v == nil {
		if len(args) == 0 {
			cmd.SetOut(c.Stderr)
			return errors.Join(cmd.Help(), shell.ExitUsage)
		}
		c.Name = args[0]
		if reason := t.refused[args[0]]; reason != "" {
			return unsupported("this command", reason)
		}
		i := slices.IndexFunc(t.verbs, func(v verb) bool { return v.name == args[0] })
		if i < 0 {
			return c.misused(errors.New("Unknown command"), cmd.UseLine()+"; -help lists the commands") //nolint:staticcheck // HDFS's words
		}
		v, args = &t.verbs[i], args[1:]
		usage = cmd.CommandPath() + " " + v.usage()
	}
	if c.arguments, err = v.parse(args, t.flagsFirst); err != nil {
		return c.misused(err, usage)
	}
	c.Name = cmp.Or(strings.TrimPrefix(v.name, "-"), t.name)
	completeURLs(c.operands)
	completeURLs(c.flags["-path"])
	return v.run(c)
}

func (c *call) misused(err error, usage string) error {
	c.Report("", shell.Usage(err))
	fmt.Fprintf(c.Stderr, "Usage: %s\n", usage)
	return nil
}
