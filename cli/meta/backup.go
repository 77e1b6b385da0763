package meta

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
	"dfsctl/node/checkpoint"
	"dfsctl/node/disk"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// backupAttempts allows for failovers while the image is on its way.
const backupAttempts = 3

func backupCommand(env *shell.Env) *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "backup FILE|DIR|-",
		Short: "Save the metadata of a running cluster in one file",
		Long: `Fetch an image of all that the cluster has committed, verify it by loading it, and only then give it its name.
In a directory, the name is made of the time and the transaction. With "-", it goes to standard output.

The file holds every name, and the keys that sign block tokens, so only its owner can read it. It holds no file's
content and no certificate: a restore also needs the DataNodes' disks, and the authority's folder.`,
		Example: "  dfsctl meta backup /backup/dfs/ --quiet\n  dfsctl meta backup - | ssh vault 'cat >dfs.backup'",
		Args:    onePath,
		RunE: func(cmd *cobra.Command, args []string) error {
			if args[0] == "-" {
				return backUpToStdout(cmd.Context(), env)
			}
			return backUpToFile(cmd.Context(), env, args[0], force)
		},
	}
	cmd.Flags().BoolVarP(&force, "force", "f", false, "replace FILE, once the new backup is verified")
	return cmd
}

func backUpToStdout(ctx context.Context, env *shell.Env) error {
	if env.StdoutIsTerminal || env.JSON {
		return shell.Usagef("a backup is neither for a terminal nor JSON; name a file, or redirect the output without --json")
	}
	return withBackup(ctx, env, os.TempDir(), func(file *os.File, image *checkpoint.Image) error {
		// Whoever reads may take long, or have this process killed.
		if err := os.Remove(file.Name()); err != nil {
			return err
		}
		_, err := io.Copy(env.Stdout, io.NewSectionReader(file, 0, image.Size))
		return err
	})
}

func backUpToFile(ctx context.Context, env *shell.Env, target string, force bool) error {
	dir, name := filepath.Split(target)
	if info, err := os.Stat(target); err == nil && info.IsDir() {
		dir, name = strings.TrimSuffix(target, "/")+"/", ""
	} else if err := checkVacant(target, force); err != nil {
		return err
	}
	return withBackup(ctx, env, cmp.Or(dir, "."), func(file *os.File, image *checkpoint.Image) error {
		if name == "" {
			target = dir + fmt.Sprintf("dfsctl-%s-%d.backup", time.Now().UTC().Format("20060102T150405.000Z"), image.TxID)
		}
		if err := publish(file, target, force); err != nil {
			return err
		}
		if env.JSON {
			env.PrintJSON(struct {
				File string `json:"file"`
				summaryJSON
			}{target, summarize(image)})
		}
		env.Infof("Saved and verified %s (%s): %s, at transaction %d.", target, text.Size(image.Size), text.Count(image.Files, "file"), image.TxID)
		env.Infof("Keep it private, and on another host. A restore also needs the DataNodes' disks, and the authority's folder with its key.")
		return nil
	})
}

func checkVacant(target string, force bool) error {
	switch info, err := os.Lstat(target); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return wire.Exists.Errorf(`it is not a regular file; name another, or give "-" for standard output`).At(target)
	case !force:
		return shell.Advised{Reason: wire.Exists.At(target), Advice: "give -f to replace it"}
	}
	return nil
}

// withBackup gives use a verified backup in a private file in dir, whose name lasts only until use returns.
func withBackup(ctx context.Context, env *shell.Env, dir string, use func(*os.File, *checkpoint.Image) error) error {
	cluster, err := env.Client()
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, ".dfsctl-backup-*"+disk.AsideSuffix)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return wire.Failed.Errorf("cannot write there: %v", failure.Err).At(dir)
	} else if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	sent, err := fetch(ctx, env, cluster, file)
	if err != nil {
		return err
	}
	image, err := checkpoint.ReadImage(disk.OS{}, file.Name())
	if err == nil && (image.Cluster != sent.Cluster || image.TxID != sent.TxID) {
		err = wire.Corrupt.Errorf("it is that of transaction %d, not %d", image.TxID, sent.TxID)
	}
	if err != nil {
		return fmt.Errorf("the copy failed its verification, and was not kept: %w", err)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return use(file, image)
}

func fetch(ctx context.Context, env *shell.Env, cluster *client.Client, file *os.File) (wire.ImageInfo, error) {
	meter := env.Meter("backup", text.Size)
	defer meter.Stop()
	for attempt := 1; ; attempt++ {
		if err := file.Truncate(0); err != nil {
			return wire.ImageInfo{}, err
		}
		image, err := cluster.Backup(ctx, io.MultiWriter(io.NewOffsetWriter(file, 0), meter))
		switch {
		case wire.KindOf(err) != wire.NoAnswer:
			return image, err
		case attempt == backupAttempts || ctx.Err() != nil:
			return image, shell.WithCode(shell.ExitUnavailable, err)
		}
	}
}

// publish gives the file its name, durably.
func publish(file *os.File, target string, force bool) error {
	if err := file.Sync(); err != nil {
		return err
	}
	// A link cannot replace a file that has appeared meanwhile, but not every file system has links.
	if force || os.Link(file.Name(), target) != nil {
		if err := checkVacant(target, force); err != nil {
			return err
		}
		if err := os.Rename(file.Name(), target); err != nil {
			return err
		}
	}
	dir, _ := filepath.Split(target)
	return disk.OS{}.SyncDir(cmp.Or(dir, "."))
}
