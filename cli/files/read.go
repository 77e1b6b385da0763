package files

import (
	"slices"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/unpack"
	"dfsctl/cli/shell"
	"dfsctl/wire/client"
)

// read calls use with the open file, and reports what goes wrong.
func (j *job) read(file item, use func(*client.Reader) error) bool {
	reader, err := j.dfs.Open(j.ctx, file.path)
	if !j.ok(file.shown, err) {
		return false
	}
	defer reader.Close()
	return j.readOK(file.shown, use(reader))
}

// readEach is read for each of args, and fetches small files ahead.
func (j *job) readEach(args []string, use func(item, *client.Reader) error) {
	files := slices.Collect(j.eachFile(args))
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.path
	}
	for reader, err := range j.dfs.OpenEach(j.ctx, paths) {
		if j.stopped() {
			return
		}
		if j.ok(files[0].shown, err) {
			j.readOK(files[0].shown, use(files[0], reader))
		}
		files = files[1:]
	}
}

// readWithHeadings is read for each of args. If they are several, each gets a heading.
func (j *job) readWithHeadings(args []string, use func(*client.Reader) error) {
	files := slices.Collect(j.eachFile(args))
	for i, file := range files {
		if len(files) > 1 && !j.Quiet && !j.stopped() {
			j.Printf("%s==> %s <==\n", "\n"[:min(i, 1)], j.Text(file.shown))
		}
		j.read(file, use)
	}
}

func catCommand(env *shell.Env) *cobra.Command {
	run := func(j *job, args []string) error {
		j.readEach(args, func(_ item, reader *client.Reader) error {
			_, err := reader.WriteTo(j.Stdout)
			return err
		})
		return nil
	}
	cmd := define(env, run, &cobra.Command{
		Use:     "cat FILE...",
		Short:   "Print files",
		Example: "  dfsctl cat '/out/part-*' | wc -l",
		Args:    needs("FILE"),
	})
	tolerate(cmd, "ignore-crc")
	return cmd
}

func textCommand(env *shell.Env) *cobra.Command {
	run := func(j *job, args []string) error {
		j.readEach(args, func(file item, reader *client.Reader) error { return unpack.Copy(j.Stdout, reader, file.Name) })
		return nil
	}
	cmd := define(env, run, &cobra.Command{
		Use:   "text FILE...",
		Short: "Print files, decompressed",
		Long: `Print each FILE, decoding gzip, zstd, bzip2 and snappy (framed, or Hadoop's).
The first bytes tell the format, or else the extension does. Any other file is
printed as it is.`,
		Example: "  dfsctl text '/logs/*.gz' | grep ERROR",
		Args:    needs("FILE"),
	})
	tolerate(cmd, "ignore-crc")
	return cmd
}
