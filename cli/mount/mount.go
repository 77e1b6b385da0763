// Package mount has `dfsctl mount`.
package mount

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"

	systemd "github.com/coreos/go-systemd/v22/daemon"
	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
	"dfsctl/node/mount"
	"dfsctl/node/mount/kernel"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

type options struct {
	path, spool, spoolSize                 string
	readOnly, noExec, allowOther, nonEmpty bool
	// detached marks the process that background starts.
	background, detached bool
}

type mountedJSON struct {
	Dir      string `json:"dir"`
	Path     string `json:"path"`
	ReadOnly bool   `json:"read_only"`
	PID      int    `json:"pid"`
}

// Command returns `dfsctl mount`.
func Command(env *shell.Env) *cobra.Command {
	var o options
	cmd := env.Define(o.run, &cobra.Command{
		Use:   "mount DIR",
		Short: "Show the cluster's files in a local folder, for any program to use",
		Long: `Show the cluster's files in the local folder DIR, until DIR is unmounted or the
command is interrupted. This needs Linux with FUSE. The mount has your
permissions in the cluster, and by default only you can use it. What is deleted
through it goes to the trash.`,
		Example:     "  dfsctl mount ~/dfs --path /data --background\n  umount ~/dfs",
		Args:        cobra.ExactArgs(1),
		Annotations: map[string]string{shell.Daemon: "yes"},
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return nil, cobra.ShellCompDirectiveFilterDirs
		},
	})
	flags := cmd.Flags()
	flags.StringVar(&o.path, "path", "/", "show only the cluster's directory `PATH`")
	flags.BoolVar(&o.readOnly, "read-only", false, "refuse all changes")
	flags.BoolVar(&o.background, "background", false, "return once DIR works, and log to syslog")
	flags.BoolVar(&o.allowOther, "allow-other", false, "let other local users act as you, as far as modes and ACLs allow")
	flags.BoolVar(&o.nonEmpty, "non-empty", false, "mount even if DIR has files, which are then hidden")
	flags.BoolVar(&o.noExec, "no-exec", false, "refuse to run programs from the mount")
	flags.StringVar(&o.spool, "spool", "/var/tmp", "keep writes that are not in sequence in this `FOLDER` until they are synced")
	flags.StringVar(&o.spoolSize, "spool-size", text.FormatSize(mount.DefaultSpoolSize), "let the spool take up to `SIZE`")
	flags.BoolVar(&o.detached, "detached", false, "")
	_ = flags.MarkHidden("detached") // it fails only for a flag that is not defined
	return cmd
}

func (o *options) run(j *shell.Job, args []string) error {
	if args[0] == "" {
		return shell.ErrEmpty("the folder")
	} else if o.background {
		return startInBackground(j, o.arguments(j, args[0]))
	}
	spoolSize, err := text.ParseSize(o.spoolSize)
	if err != nil || spoolSize < 2<<20 {
		return shell.Usagef("--spool-size needs a size of 2 MiB or more, such as 20G, not %q", o.spoolSize)
	}
	root, err := j.Path(o.path)
	if err != nil {
		return err
	}
	dir, err := kernel.Prepare(args[0])
	if err == nil && !o.nonEmpty {
		err = requireEmpty(dir)
	}
	if err != nil {
		return shell.WithCode(shell.ExitFailed, err)
	}
	spool, err := o.spoolOutside(dir)
	if err != nil {
		return err
	}
	credentials, err := j.Credentials()
	if err == nil {
		err = j.Connect()
	}
	if err != nil {
		return err
	}
	log := slog.New(slog.NewTextHandler(o.logDestination(j), nil)).With("mount", dir)
	fs, err := mount.New(j.Ctx, mount.Config{
		Client: j.DFS, Identity: credentials.Identity, Root: root, ReadOnly: o.readOnly, Shared: o.allowOther,
		UID: uint32(os.Geteuid()), GID: uint32(os.Getegid()), SpoolDir: spool, SpoolSize: spoolSize, Log: log,
	})
	if err != nil {
		return err
	}
	where := kernel.Options{Dir: dir, Source: "dfs://" + root, ReadOnly: o.readOnly, NoExec: o.noExec, Shared: o.allowOther, Log: log}
	return kernel.Serve(j.Ctx, fs, where, func() {
		j.Announce(mountedJSON{dir, root, o.readOnly, os.Getpid()}, "Mounted %s at %s", root, dir)
		j.Stdout.Flush()
		if _, err := systemd.SdNotify(false, systemd.SdNotifyReady); err != nil {
			log.Warn("cannot notify systemd", "error", err)
		}
		if o.detached {
			tellReady()
		}
	})
}

// requireEmpty keeps a program that cleans up the folder from deleting the cluster's files instead.
func requireEmpty(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	switch _, err = folder.Readdirnames(1); {
	case errors.Is(err, io.EOF):
		return nil
	case err != nil:
		return err
	}
	return fmt.Errorf("%s is not empty, and a mount would hide its files; choose an empty folder, or give --non-empty (in fstab, nonempty)", dir)
}

// spoolOutside refuses a spool that the mount would hide, since the mount would then wait for itself.
func (o *options) spoolOutside(dir string) (string, error) {
	spool, err := filepath.Abs(o.spool)
	if err == nil {
		spool, err = filepath.EvalSymlinks(spool)
	}
	if err != nil {
		return "", shell.Usage(fmt.Errorf("--spool: %w", err))
	} else if wire.Within(spool, dir) {
		return "", shell.Usagef("the spool %s would be inside the mount; choose another folder with --spool", spool)
	}
	return spool, nil
}
