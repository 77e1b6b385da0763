package files

import (
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/inspect"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
)

func catCommand(env *shell.Env) *cobra.Command {
	cmd := batch.Command(env, inspect.Cat, &cobra.Command{
		Use:     "cat FILE...",
		Short:   "Print files",
		Example: "  dfsctl cat '/out/part-*' | wc -l",
		Args:    batch.Needs("FILE"),
	})
	tolerate(cmd, "ignore-crc")
	return cmd
}

func textCommand(env *shell.Env) *cobra.Command {
	cmd := batch.Command(env, inspect.Text, &cobra.Command{
		Use:   "text FILE...",
		Short: "Print files, decompressed",
		Long: `Print each FILE, decoding gzip, zstd, bzip2, deflate, snappy, LZ4, SequenceFile
and Avro. The format is recognized by the file's first bytes, or else by its
extension. A known format that cannot be decoded, such as Parquet, is refused.
Any other file is printed as it is.`,
		Example: "  dfsctl text '/logs/*.gz' | grep ERROR",
		Args:    batch.Needs("FILE"),
	})
	tolerate(cmd, "ignore-crc")
	return cmd
}

func extentFlags(cmd *cobra.Command, e *inspect.Extent) {
	*e = inspect.DefaultExtent
	cmd.Flags().FuncP("bytes", "c", "print `SIZE` bytes, such as 100 or 4K (default 1K)", func(typed string) (err error) {
		typed, e.From = strings.CutPrefix(typed, "+")
		e.Count, err = text.ParseSize(typed)
		return err
	})
	cmd.Flags().FuncP("lines", "n", "print `N` lines", func(typed string) (err error) {
		e.Lines, e.From = true, strings.HasPrefix(typed, "+")
		if e.Count, err = strconv.ParseInt(typed, 10, 64); err != nil || e.Count < 0 {
			return errors.New("use a whole number from 0")
		}
		return nil
	})
	cmd.MarkFlagsMutuallyExclusive("bytes", "lines")
}

func headCommand(env *shell.Env) *cobra.Command {
	var e inspect.Extent
	cmd := batch.Command(env, with(inspect.Head, &e), &cobra.Command{
		Use:     "head FILE...",
		Short:   "Print the start of files",
		Long:    "Print the first kilobyte of each FILE, or as much as -c or -n says.",
		Example: "  dfsctl head -n 5 /data/people.csv",
		Args:    batch.Needs("FILE"),
	})
	extentFlags(cmd, &e)
	return cmd
}

func tailCommand(env *shell.Env) *cobra.Command {
	var o inspect.TailOptions
	cmd := batch.Command(env, with(inspect.Tail, &o), &cobra.Command{
		Use:   "tail FILE...",
		Short: "Print the end of files, or follow one as it grows",
		Long: `Print the last kilobyte of each FILE, or as much as -c or -n says. With +N,
start at byte or line N. -f goes on printing what writers sync, and starts again
if the file is replaced or truncated. A file that is renamed is finished first.`,
		Example: "  dfsctl tail -n 20 -f /logs/app.log",
		Args:    batch.Needs("FILE"),
	})
	extentFlags(cmd, &o.Extent)
	cmd.Flags().BoolVarP(&o.Follow, "follow", "f", false, "print what is added, until interrupted")
	alias(cmd, "follow", "F")
	return cmd
}
