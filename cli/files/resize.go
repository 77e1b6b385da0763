package files

import (
	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

type truncatedJSON struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
}

func truncateCommand(env *shell.Env) *cobra.Command {
	var lengthText string
	run := func(j *job, args []string) error {
		if lengthText != "" {
			args = append([]string{lengthText}, args...)
		}
		if err := needs("LENGTH", "FILE")(nil, args); err != nil {
			return shell.Usage(err)
		}
		length, err := text.ParseSize(args[0])
		if err != nil {
			return shell.Usage(err)
		}
		var q queue
		for file := range j.eachFile(args[1:]) {
			q.start(func() func() {
				err := j.dfs.Truncate(j.ctx, file.path, length)
				return func() {
					if j.ok(file.shown, err) {
						j.Announce(truncatedJSON{file.path, length}, "Truncated %s to length: %d", file.shown, length)
					}
				}
			})
		}
		q.wait()
		return nil
	}
	cmd := define(env, run, &cobra.Command{
		Use:   "truncate LENGTH FILE...",
		Short: "Shorten files",
		Long: `Cut each FILE to LENGTH, such as 0, 4096 or 1G. What is cut off does not go to
the trash. A file never grows.`,
		Example: "  dfsctl truncate 10M /logs/app.log",
	})
	cmd.Flags().StringVarP(&lengthText, "size", "s", "", "another way to give `LENGTH`")
	tolerate(cmd, "wait,w")
	return cmd
}

func concatCommand(env *shell.Env) *cobra.Command {
	run := func(j *job, args []string) error {
		target, err := j.matchOne(args[0])
		if !j.argumentOK(args[0], err) {
			return nil
		}
		sources, ok := j.everyFile(args[1:], func(found item) ([]item, error) {
			if found.Dir {
				return nil, wire.IsDirectory
			}
			return []item{found}, nil
		})
		if !ok {
			return nil
		}
		paths := make([]string, len(sources))
		for i, source := range sources {
			paths[i] = source.path
		}
		return j.dfs.Concat(j.ctx, target.path, paths...)
	}
	return define(env, run, &cobra.Command{
		Use:   "concat TARGET SOURCE...",
		Short: "Join files into one without moving data",
		Long: `Move the content of each SOURCE, in order, to the end of TARGET, in one step.
The sources vanish.`,
		Example: "  dfsctl concat /out/all '/out/part-*'",
		Args:    needs("TARGET", "SOURCE"),
	})
}
