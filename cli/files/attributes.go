package files

import (
	"strings"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/change"
	"dfsctl/cli/internal/inspect"
	"dfsctl/cli/internal/xattr"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

const showTreeUsage = "show everything in a directory too"

func getfaclCommand(env *shell.Env) *cobra.Command {
	var o inspect.ACLOptions
	cmd := batch.Command(env, with(inspect.ACLs, &o), &cobra.Command{
		Use:   "getfacl PATH...",
		Short: "Print access control lists",
		Long: `Print the owner, the group and the ACL of each PATH. Where the mask takes
permissions from an entry, #effective shows what is left.`,
		Example: "  dfsctl getfacl /team\n  dfsctl getfacl -Rs /team",
		Args:    batch.Needs("PATH"),
	})
	flags := cmd.Flags()
	flags.BoolVarP(&o.Recursive, "recursive", "R", false, showTreeUsage)
	flags.BoolVarP(&o.NoHeader, "omit-header", "c", false, "print only the entries")
	flags.BoolVarP(&o.OnlyExtended, "skip-base", "s", false, "leave out files and directories that have no ACL")
	tolerate(cmd, "absolute-names,p")
	return cmd
}

func setfaclCommand(env *shell.Env) *cobra.Command {
	var o change.ACLOptions
	cmd := batch.Command(env, with(change.EditACLs, &o), &cobra.Command{
		Use:   "setfacl {-m|-x|--set ENTRIES | -b | -k}... PATH...",
		Short: "Change access control lists",
		Long: `Change the access control list (ACL) of each PATH. Write ENTRIES as
user:ann:rw-,group:dev:r-x,mask::r-x,other::---, or in short u:ann:rw,g:dev:rx.
X is x for directories, and for files that have an x already. An entry that
starts with default: or d: is inherited by what is later made in the directory.

The mask limits what named users and all groups may do. Unless you give a mask
yourself, entries that you do not name never gain rights: if the mask has to
grow, they are first cut down to what the old mask allowed.

If -x finds an entry nowhere, it prints a warning, and still exits with 0.`,
		Example: "  dfsctl setfacl -R -m group:dev:rwX,default:group:dev:rwX /team\n  dfsctl setfacl -x user:ann /team/plan",
		Args:    batch.Needs("PATH"),
	})
	edit := func(action wire.ACLAction) func(string) error {
		return func(typed string) error { return o.Add(action, typed) }
	}
	flags := cmd.Flags()
	flags.FuncP("modify", "m", "add or change `ENTRIES`", edit(wire.ACLModify))
	flags.FuncP("remove", "x", "remove `ENTRIES`, which need no permissions", edit(wire.ACLRemove))
	flags.BoolFuncP("remove-all", "b", "remove the whole ACL, and keep only the mode", edit(wire.ACLRemoveAll))
	flags.BoolFuncP("remove-default", "k", "remove the default entries", edit(wire.ACLRemoveDefault))
	flags.Func("set", "replace the ACL with `ENTRIES`; KEY=VALUE overrides a setting, as elsewhere", func(typed string) error {
		if change.IsSetting(typed) {
			env.Assignments = append(env.Assignments, typed)
			return nil
		}
		return o.Add(wire.ACLSet, typed)
	})
	flags.BoolVarP(&o.Default, "default", "d", false, "treat all ENTRIES as default entries")
	change.AddRecursiveFlag(flags, &o.Recursive)
	completeWords(cmd, []string{"user:", "group:", "mask::", "other::", "default:user:", "default:group:"}, "modify", "remove", "set")
	return cmd
}

func getfattrCommand(env *shell.Env) *cobra.Command {
	var o inspect.XattrOptions
	cmd := batch.Command(env, with(inspect.Xattrs, &o), &cobra.Command{
		Use:   "getfattr PATH...",
		Short: "Print extended attributes",
		Long: `Print the names of the extended attributes of each PATH, and with -d or -n their
values. A printable value is shown as text in quotes. Any other is shown in
base64, with the prefix "0s".`,
		Example: "  dfsctl getfattr -d /data/people.csv\n  dfsctl getfattr -n user.origin --only-values /data/people.csv",
		Args:    batch.Needs("PATH"),
	})
	flags := cmd.Flags()
	flags.BoolVarP(&o.Dump, "dump", "d", false, "print every value")
	flags.StringVarP(&o.Name, "name", "n", "", "print only the attribute `NAME`")
	flags.FuncP("encoding", "e", "print values as `text|hex|base64`", func(typed string) (err error) {
		o.Encoding, err = wire.ParseXattrEncoding(typed)
		return err
	})
	flags.BoolVar(&o.OnlyValues, "only-values", false, "print the values' bytes, and nothing else")
	flags.BoolVarP(&o.Recursive, "recursive", "R", false, showTreeUsage)
	tolerate(cmd, "absolute-names")
	completeWords(cmd, xattrNamespaces, "name")
	completeWords(cmd, []string{"text", "hex", "base64"}, "encoding")
	return cmd
}

func setfattrCommand(env *shell.Env) *cobra.Command {
	var o change.XattrOptions
	cmd := batch.Command(env, with(change.EditXattr, &o), &cobra.Command{
		Use:   "setfattr {-n NAME [-v VALUE] | -x NAME} PATH...",
		Short: "Set or remove an extended attribute",
		Long: `Set or remove an extended attribute of each PATH. NAME must start with "user.".
An administrator may also use "trusted." and "security.".

A VALUE that starts with 0x is hex, and one that starts with 0s is base64. Any
other is text, which may be in double quotes. In text, \" and \\ stand for " and
\, and \012 for a byte in octal.`,
		Example: "  dfsctl setfattr -n user.origin -v 'census 2030' /data/people.csv",
		Args:    batch.Needs("PATH"),
	})
	flags := cmd.Flags()
	flags.StringVarP(&o.Name, "name", "n", "", "set the attribute `NAME`")
	flags.FuncP("value", "v", "give it `VALUE` (default: none)", func(typed string) (err error) {
		o.Value, err = xattr.Decode(typed)
		return err
	})
	shell.EmptyIsNone(flags, "value")
	flags.StringVarP(&o.Remove, "remove", "x", "", "remove the attribute `NAME`")
	completeWords(cmd, xattrNamespaces, "name", "remove")
	return cmd
}

var xattrNamespaces = []string{wire.XattrUser, wire.XattrTrusted, wire.XattrSecurity}

// completeWords offers words for the values of flags. Those that end in punctuation are only the start of one.
func completeWords(cmd *cobra.Command, words []string, flags ...string) {
	directive := cobra.ShellCompDirectiveNoFileComp
	if strings.TrimRight(words[0], ".:") != words[0] {
		directive |= cobra.ShellCompDirectiveNoSpace
	}
	for _, flag := range flags {
		_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, directive)) // it fails only for a flag that is not defined
	}
}
