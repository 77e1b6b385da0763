package files

import (
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/change"
	"dfsctl/cli/internal/perm"
	"dfsctl/cli/shell"
)

func mkdirCommand(env *shell.Env) *cobra.Command {
	var o change.MkdirOptions
	cmd := batch.Command(env, with(change.Mkdir, &o), &cobra.Command{
		Use:     "mkdir DIR...",
		Short:   "Make directories",
		Example: "  dfsctl mkdir -p /data/2030/01",
		Args:    batch.Needs("DIR"),
	})
	cmd.Flags().BoolVarP(&o.Parents, "parents", "p", false, "make missing parents, and accept a directory that exists")
	cmd.Flags().FuncP("mode", "m", "give it `MODE`, as in chmod (default 777 less the umask, and 700 for /user/NAME)", func(text string) error {
		mode, err := perm.Parse(text)
		o.Mode = append(o.Mode, mode)
		return err
	})
	return cmd
}

func touchCommand(env *shell.Env) *cobra.Command {
	var o change.TouchOptions
	cmd := batch.Command(env, with(change.Touch, &o), &cobra.Command{
		Use:   "touch PATH...",
		Short: "Make empty files, or set times",
		Long: `Set the access and modification times of each PATH to now. If PATH does not
exist, make an empty file there, and any missing parent directories.`,
		Example: "  dfsctl touch /out/_SUCCESS\n  dfsctl touch -m -t 20300131:235900 /data/january.csv",
		Args:    batch.Needs("PATH"),
	})
	flags := cmd.Flags()
	flags.BoolVarP(&o.AccessOnly, "atime", "a", false, "set only the access time")
	flags.BoolVarP(&o.ModifyOnly, "mtime", "m", false, "set only the modification time")
	flags.BoolVarP(&o.NoCreate, "no-create", "c", false, "make no files")
	addKeepLinksFlag(cmd, &o.KeepLinks)
	setTime := func(text string) (err error) {
		o.Time, err = change.ParseTime(text, time.Local)
		return err
	}
	flags.FuncP("time", "t", "use `TIME`: yyyyMMdd:HHmmss, yyyy-MM-dd [HH:mm:ss] or RFC 3339 (also -d)", setTime)
	flags.FuncP("date", "d", "", setTime)
	flags.Lookup("date").Hidden = true
	return cmd
}
