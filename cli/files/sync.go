package files

import (
	"errors"
	"fmt"
	"os"
	"path"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/mirror"
	"dfsctl/cli/internal/transfer"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

type syncOptions struct {
	uploadOptions
	checksum, delete, owners, dryRun, verbose bool
	exclude                                   mirror.Exclusions
}

type syncSummary struct {
	mirror.Counts
	Unchanged int64 `json:"unchanged"`
	Failed    int64 `json:"failed"`
	DryRun    bool  `json:"dry_run"`
}

type changeJSON struct {
	Action string `json:"action"`
	Path   string `json:"path"`
}

// actionNames has the steps that people care to hear of.
var actionNames = map[mirror.Action]string{
	mirror.MakeDir: "mkdir", mirror.Copy: "copy", mirror.Update: "update", mirror.Clear: "delete", mirror.Delete: "delete",
}

func syncCommand(env *shell.Env) *cobra.Command {
	var o syncOptions
	o.preserve, o.create.Overwrite = true, true
	cmd := define(env, o.run, &cobra.Command{
		Use:   "sync SOURCE TARGET",
		Short: "Make one tree like another, copying only what differs",
		Long: `Make TARGET hold what SOURCE holds, with its modes and times. A file is copied if
its size or time differs. After an interruption, run the same command again.

Each side says where it is, and a bare path is refused:
  ./DIR, ../DIR, file:///DIR   on this machine
  dfs:///DIR                   in the configured cluster
  dfs://NAME/DIR               in the cluster whose settings are in
                               clusters/NAME.toml, beside your own

What is replaced or deleted in a cluster goes to the trash. On this machine it
is gone. --delete deletes nothing if anything could not be listed, and needs
--yes to delete over half of TARGET's files.

--exclude '*.tmp' matches a name at any depth, /logs/old a path from the top of
SOURCE, and cache/ only directories.`,
		Example: `  dfsctl sync ./photos dfs:///backups/photos
  dfsctl sync --delete --dry-run dfs:///data file:///mnt/copy
  dfsctl sync --bandwidth 50M dfs:///data/.snapshot/monday dfs://offsite/data`,
		Args:              cobra.MatchAll(needs("SOURCE", "TARGET"), cobra.MaximumNArgs(2)),
		ValidArgsFunction: completeSide(completePath(env)),
	})
	flags := cmd.Flags()
	flags.Lookup("no-glob").Hidden = true // both sides are always literal
	flags.BoolVarP(&o.checksum, "checksum", "c", false, "compare files by size and content, not by time")
	flags.BoolVar(&o.delete, "delete", false, "delete from TARGET what SOURCE lacks")
	flags.Func("exclude", "neither copy nor delete what matches `PATTERN`; repeat it for more", o.exclude.Add)
	flags.BoolVar(&o.owners, "owners", false, "keep owners and groups too, as an administrator or root")
	flags.BoolVarP(&o.dryRun, "dry-run", "n", false, "list the changes, and make none")
	flags.BoolVarP(&o.verbose, "verbose", "v", false, "list the changes as they are made")
	flags.BoolVar(&o.create.SkipTrash, "skip-trash", false, "destroy what is replaced or deleted in a cluster")
	o.addPaceFlags(cmd)
	layoutFlags(cmd, &o.create)
	return cmd
}

func completeSide(inCluster cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if _, isLocal := localPath(typed); isLocal || typed == "" {
			return completeLocal(cmd, args, typed)
		}
		return inCluster(cmd, args, typed)
	}
}

// syncRun is one sync whose sides are known.
type syncRun struct {
	*syncOptions
	*job
	from, to *syncSide
	top      transfer.Entry
	old      *wire.FileStatus // what is at the target, if anything
}

func (o *syncOptions) run(j *job, args []string) (err error) {
	s := syncRun{syncOptions: o, job: j}
	if s.from, err = j.parseSide(args[0]); err != nil {
		return err
	}
	if s.to, err = j.parseSide(args[1]); err != nil {
		return err
	}
	if s.from.cluster == nil && s.to.cluster == nil {
		return shell.Usagef("both sides are on this machine; a path in the cluster is written dfs:///PATH")
	}
	for _, side := range []*syncSide{s.from, s.to} {
		if o.delete && side.hasGap() {
			return shell.Usagef("`%s': refusing --delete with a path that has // in it; is a variable unset?", side.typed)
		}
	}
	if !j.ok(s.from.typed, s.findSource()) || !j.ok(s.to.typed, s.findTarget()) {
		return nil
	}
	if err := checkApart(s.from, s.to); err != nil {
		return err
	}
	return s.sync()
}

func (s *syncRun) findSource() error {
	status, err := s.from.stat()
	switch {
	case err != nil:
		return err
	case status == nil:
		return wire.NotFound
	}
	s.top = transfer.Entry{Path: s.from.path, FileStatus: *status}
	return nil
}

func (s *syncRun) findTarget() (err error) {
	if s.old, err = s.to.stat(); err != nil {
		return err
	}
	if !s.top.Dir && (spellsDir(s.to.typed) || s.old != nil && s.old.Dir) {
		s.to.path = transfer.JoinLocal(s.to.path, path.Base(s.from.path))
		if s.to.cluster == nil && followLink(s.to.path) != s.to.path {
			return errors.New("a symbolic link in it has the file's name, and is not followed")
		}
		if s.old, err = s.to.stat(); err != nil {
			return err
		}
	}
	switch {
	case s.old != nil && s.old.Dir && !s.top.Dir:
		return wire.IsDirectory
	case s.old != nil && !s.old.Dir && s.top.Dir:
		return wire.NotDirectory
	case s.to.path == "/": // everyone depends on its mode
		s.top.Mode, s.top.Owner, s.top.Group = s.old.Mode, s.old.Owner, s.old.Group
	}
	if s.to.cluster != nil {
		return wire.CheckPath(s.to.path)
	}
	s.to.path = followLink(s.to.path)
	return nil
}

func (s *syncRun) sync() error {
	target, err := s.openTarget()
	if err != nil {
		return err
	}
	var plan mirror.Spool
	defer plan.Close()
	planner := mirror.Planner{
		Source: s.from.tree(s.owners), Target: s.to.tree(false), Checksum: s.checksum, Delete: s.delete, Exclude: s.exclude,
		Owners: s.owners && s.to.cluster != nil, // a name that is unknown on this machine would differ for ever
		Emit:   plan.Add, SourceFailed: s.readFailed, TargetFailed: s.writeFailed,
	}
	if s.to.cluster == nil {
		planner.Leftover, planner.Mounted = transfer.IsPart, transfer.IsMountPoint
	}
	if s.dryRun {
		planner.Emit = s.show
	}
	findings := planner.Plan(s.ctx, s.top, s.to.path, s.old)
	summary := syncSummary{Unchanged: findings.Unchanged, DryRun: s.dryRun}
	if s.dryRun {
		summary.Counts = s.rehearse(findings)
	} else if !s.stopped() {
		if err := s.confirm(findings); err != nil {
			return err
		}
		summary.Counts = s.apply(planner.Source, target, &plan, findings)
	}
	s.ok("", plan.Err())
	s.summarize(summary)
	return nil
}

// openTarget changes nothing yet.
func (s *syncRun) openTarget() (mirror.Target, error) {
	if s.to.cluster != nil {
		target, err := s.target(s.to.cluster)
		if err == nil && s.owners && !target.Owners {
			err = wire.Denied.Errorf("--owners needs an administrator of the target's cluster")
		}
		target.Owners = s.owners
		return target, err
	}
	if s.owners && os.Geteuid() != 0 {
		return nil, wire.Denied.Errorf("--owners needs root on this machine")
	}
	root := s.to.path
	if !s.top.Dir || s.old == nil && !spellsSelf(root) {
		root = transfer.ParentOf(root)
	}
	return &transfer.LocalTarget{Root: root, Overwrite: true, NoMerge: true, Preserve: true, Owners: s.owners}, nil
}

func spellsSelf(local string) bool { return path.Base(local) == "." || path.Base(local) == ".." }

func (s *syncRun) massDeletion(findings mirror.Findings) string {
	return fmt.Sprintf("delete %s of the %s in %s", text.Number(findings.Planned.Deleted), text.Count(findings.Planned.Deleted+findings.Kept, "file"), s.to.typed)
}

// confirm comes before any copy, which would dilute the share that the next run sees.
func (s *syncRun) confirm(findings mirror.Findings) error {
	if !findings.DeletesMost() {
		return nil
	}
	return s.Confirm(s.ctx, s.massDeletion(findings))
}

func (s *syncRun) rehearse(findings mirror.Findings) mirror.Counts {
	if findings.Incomplete && s.delete {
		s.Warnf("nothing would be deleted, because not everything could be listed")
		findings.Planned.Deleted = 0
	} else if findings.DeletesMost() && !s.Yes {
		s.Warnf("this would %s, which needs --yes", s.massDeletion(findings))
	}
	return findings.Planned
}

func (s *syncRun) apply(source transfer.Source, target mirror.Target, plan *mirror.Spool, findings mirror.Findings) (done mirror.Counts) {
	local, isLocal := target.(*transfer.LocalTarget)
	if isLocal && !s.ok(local.Root, local.MakeRoot()) {
		return done
	}
	applier := mirror.Applier{Copier: s.copier(s.job, source, target), Target: target, Done: func(step mirror.Step) {
		if done.Add(step); s.verbose {
			s.show(step)
		}
	}}
	c := &applier.Copier
	c.ReadFailed, c.WriteFailed, c.Meter = s.readFailed, s.writeFailed, s.Meter("sync", text.Size)
	defer c.Meter.Stop()
	if applier.Apply(s.ctx, plan, findings) && !s.stopped() {
		s.Report("", errors.New("what the source lacks was not deleted, because of the failures above"))
	}
	if isLocal && done != (mirror.Counts{}) && local.Root != s.to.path {
		s.ok(local.Root, local.SyncRoot())
	}
	return done
}

func (s *syncRun) readFailed(path string, err error) {
	switch {
	case s.from.cluster != nil:
		s.from.cluster.readOK(s.from.show(path), err)
	case errors.Is(err, wire.Invalid):
		s.ok(path, wire.Invalid.Errorf("%s (--exclude leaves it out)", wire.AsError(err).Message))
	default:
		s.ok(path, err)
	}
}

func (s *syncRun) writeFailed(path string, err error) { s.ok(s.to.show(path), err) }

func (s *syncRun) show(step mirror.Step) {
	name, worthTelling := actionNames[step.Action]
	shown := s.to.show(step.To)
	switch {
	case !worthTelling:
	case s.JSON:
		s.PrintJSON(changeJSON{name, shown})
	default:
		s.Printf("%-6s %s\n", name, s.Text(shown))
	}
}

func (s *syncRun) summarize(summary syncSummary) {
	summary.Failed = s.failures.Load()
	format := "Copied %s (%s), updated %s, deleted %s; %s unchanged, %s failed"
	if s.dryRun {
		format = "Would copy %s (%s), update %s, delete %s; %s unchanged, %s failed"
	}
	s.Announce(summary, format, text.Count(summary.Files, "file"), text.Size(summary.Bytes), text.Number(summary.Updated),
		text.Number(summary.Deleted), text.Number(summary.Unchanged), text.Number(summary.Failed))
}
