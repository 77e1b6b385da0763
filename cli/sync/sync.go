package sync

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/copying"
	"dfsctl/cli/internal/mirror"
	"dfsctl/cli/internal/transfer"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

// run is one sync whose sides are known.
type run struct {
	*options
	*batch.Job
	from, to *side
	top      transfer.Entry
	old      *transfer.Entry // what is at the target, if anything
	// vanished says that something has gone from the source during the run.
	vanished bool
}

func (o *options) run(j *batch.Job, args []string) (err error) {
	o.Overwrite = true
	s := run{options: o, Job: j}
	if !isHadoop(args[0]) {
		s.from, err = parseSide(j, args[0])
	} else if s.from, err = o.parseHadoop(j, args[0]); err == nil {
		defer s.from.hadoop.Close()
	}
	if err != nil && strings.HasPrefix(args[0], "hdfs://") {
		return shell.Advised{Reason: err, Advice: "to read an Apache HDFS, write hadoop://"}
	} else if err != nil {
		return err
	}
	if s.to, err = parseSide(j, args[1]); err != nil {
		return err
	}
	if s.from.isLocal() && s.to.isLocal() {
		return shell.Usagef("both sides are on this machine; a path in the cluster is written dfs:///PATH")
	}
	if o.shard.IsPart() && s.to.isLocal() {
		return shell.Usagef("--shard needs a TARGET in a cluster")
	}
	for _, side := range []*side{s.from, s.to} {
		if o.delete && side.hasGap() {
			return shell.Usagef("`%s': refusing --delete with a path that has // in it; is a variable unset?", side.typed)
		}
	}
	if !j.OK(s.from.typed, s.findSource()) || !j.OK(s.to.typed, s.findTarget()) {
		return nil
	}
	if o.shard.IsPart() && !s.top.Dir {
		return shell.Usagef("--shard splits a directory's files, and `%s' is one file", s.from.typed)
	}
	if err := checkApart(s.from, s.to); err != nil {
		return err
	}
	if exposure, err := s.exposure(); !j.OK(s.from.typed, err) {
		return nil
	} else if exposure != "" && o.dryRun {
		j.Warnf("this would %s", exposure)
	} else if exposure != "" {
		if err := s.Confirm(s.Ctx, exposure); err != nil {
			return err
		}
	}
	return s.sync()
}

func (s *run) findSource() (err error) {
	if s.from.hadoop != nil {
		s.top, err = s.from.hadoop.Stat(s.Ctx, s.from.path)
		return err
	}
	status, err := s.from.stat()
	switch {
	case err != nil:
		return err
	case status == nil:
		return wire.NotFound
	}
	if s.top = *status; s.from.cluster != nil {
		s.from.resolved, err = s.from.cluster.DFS.Resolve(s.Ctx, s.from.path)
	}
	return err
}

func (s *run) findTarget() (err error) {
	if s.old, err = s.to.stat(); err != nil {
		return err
	}
	if !s.top.Dir && (batch.SpellsDir(s.to.typed) || s.old != nil && s.old.Dir) {
		s.to.path = transfer.JoinLocal(s.to.path, path.Base(s.from.path))
		if s.to.isLink() {
			return errors.New("this directory has a symbolic link with the file's name, and sync does not follow it")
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
	case s.old == nil && s.to.isHome(): // it counts as there, and private
		s.top.Mode = transfer.Narrower(s.top.Mode, 0)
	}
	if s.to.cluster != nil {
		if err = wire.CheckAbsolutePath(s.to.path); err == nil {
			s.to.path, err = copying.ResolveTarget(s.to.cluster, s.to.path, s.old != nil)
		}
		return err
	}
	s.to.path = copying.FollowLink(s.to.path)
	return nil
}

func (s *run) sync() error {
	target, rules, err := s.openTarget()
	if err != nil {
		return err
	}
	var plan mirror.Spool
	defer plan.Close()
	planner := mirror.Planner{
		Source: s.from.tree(s.Selection(s.to.cluster), overlaps(s.from, s.to)), Target: s.to.tree(transfer.Selection{}, nil),
		Reuse: !rules.OnlyModes, Predict: s.dryRun, Checksum: s.checksum, Delete: s.delete, Exclude: s.exclude, Shard: s.shard, Rules: rules,
		Leftover: transfer.IsPart, Emit: plan.Add, Vanished: s.tellVanished, SourceFailed: s.readFailed, TargetFailed: s.writeFailed,
	}
	if s.from.isLocal() {
		planner.SourceMounted = transfer.IsMounted
	} else if s.from.hadoop != nil {
		planner.NoChangeTimes, planner.Survey = true, s.tellLeftBehind
	}
	if s.old != nil {
		planner.MovedAt = s.from.movedAt()
	}
	if s.to.cluster == nil {
		planner.Mounted, planner.SpareEdits = transfer.IsMountPoint, !s.Yes
	} else if s.old != nil {
		tree := copying.ClusterSource(s.to.cluster)
		planner.Guarded = func() ([]string, error) { return tree.Guarded(s.Ctx, s.to.path) }
		planner.HasTrash = sync.OnceValue(s.deletesToTrash)
		if planner.Damaged, err = tree.Damaged(s.Ctx, s.to.path); !s.OK(s.to.typed, err) {
			return nil
		}
	}
	if origins := transfer.UserOrigins(); origins != nil && s.to.cluster != nil {
		planner.Dirs = origins.Dirs(s.to.prefix + s.shard.String()) // each shard must notice a replaced directory for itself
		if planner.NoChangeTimes {
			planner.Files = origins.Files(s.to.prefix)
		}
	}
	if s.dryRun {
		planner.Emit = s.show
	}
	findings := planner.Plan(s.Ctx, s.top, s.to.path, s.old)
	result := summary{Unchanged: findings.Unchanged, DryRun: s.dryRun}
	if s.dryRun {
		result.Counts = s.predict(findings)
	} else if !s.Stopped() {
		if err := s.confirm(findings); err != nil {
			return err
		}
		result.Counts = s.apply(&planner, target, &plan, findings)
	}
	s.OK("", plan.Err())
	if s.shard.IsPart() && findings.Undeleted > 0 {
		s.Warnf("a shard deletes no directory; a run without --shard deletes the %s that the source lacks", text.Number(findings.Undeleted))
	}
	if s.vanished { // which is a failure after all if the whole source has
		s.OK(s.from.typed, s.findSource())
	}
	s.summarize(result)
	return nil
}

// openTarget changes nothing yet.
func (s *run) openTarget() (mirror.Target, transfer.Rules, error) {
	if s.to.cluster != nil {
		target, err := s.ClusterTarget(s.to.cluster, !s.from.isLocal())
		if err != nil {
			return nil, transfer.Rules{}, err
		}
		target.Planned = true
		return target, target.Rules, nil
	}
	root := s.to.path
	if !s.top.Dir {
		root = transfer.ParentOf(root)
	} else if s.old == nil {
		s.to.path, root = copying.NewLocalDir(root)
	}
	target, err := s.LocalTarget(s.Job, root)
	target.Planned, target.Origins, target.Rules.MayBeOriginal = true, transfer.UserOrigins(), !s.Yes
	return target, target.Rules, err
}

// isMassDeletion reports whether the plan needs the user's word. A root is what an unset variable leaves.
func (s *run) isMassDeletion(findings mirror.Findings) bool {
	if s.to.isRoot() {
		return findings.MayDelete() && findings.Planned.Displaced() > 0
	}
	return findings.DeletesMost() && (!findings.Rotates() || !s.deletesToTrash())
}

// deletesToTrash reports whether what is deleted is known to go to the trash.
func (s *run) deletesToTrash() bool {
	if s.to.cluster == nil || s.SkipTrash {
		return false
	}
	policy, _, err := s.to.cluster.DFS.Policy(s.Ctx)
	return err == nil && policy.TrashPeriod > 0
}

func (s *run) massDeletion(findings mirror.Findings) string {
	planned := findings.Planned
	what := "delete " + text.Number(planned.Deleted)
	if renames := "rename " + text.Number(planned.Renamed); planned.Deleted == 0 {
		what = renames
	} else if planned.Renamed > 0 {
		what += " and " + renames
	}
	return fmt.Sprintf("%s of the %s in %s", what, text.Count(planned.Displaced()+findings.Kept, "file"), s.to.typed)
}

// confirm comes before any copy, which would dilute the share that the next run sees.
func (s *run) confirm(findings mirror.Findings) error {
	if !s.isMassDeletion(findings) {
		return nil
	}
	return s.Confirm(s.Ctx, s.massDeletion(findings))
}

// predict returns what a dry run would have done.
func (s *run) predict(findings mirror.Findings) mirror.Counts {
	if !findings.MayDelete() && s.delete {
		s.Warnf("nothing would be deleted, because of the failures above")
		findings.Planned.Deleted = 0
	} else if s.isMassDeletion(findings) && !s.Yes {
		s.Warnf("this would %s, which needs --yes", s.massDeletion(findings))
	}
	return findings.Planned
}

func (s *run) apply(planner *mirror.Planner, target mirror.Target, plan *mirror.Spool, findings mirror.Findings) (done mirror.Counts) {
	local, isLocal := target.(*transfer.LocalTarget)
	if isLocal && !s.OK(local.Root, local.MakeRoot()) {
		return done
	}
	applier := mirror.Applier{Copier: s.Copier(s.Job, planner.Source, target), Target: target, Done: func(step mirror.Step) {
		if done.Add(step); s.verbose {
			s.show(step)
		}
	}}
	applier.Listing, applier.Dirs, applier.Files, applier.Vanished = planner.Target, planner.Dirs, planner.Files, s.tellVanished
	applier.Spared = func(path string) {
		s.Warnf("`%s' is not deleted this time, because it may have been renamed to a file that vanished during the run", s.to.show(path))
	}
	c := &applier.Copier
	c.ReadFailed, c.WriteFailed, c.Meter = s.readFailed, s.writeFailed, s.Meter("sync", text.Size)
	defer c.Meter.Stop()
	if applier.Apply(s.Ctx, plan, findings) && !s.Stopped() {
		s.Report("", errors.New("what the source lacks was not deleted, because of the failures above"))
	}
	if isLocal && done != (mirror.Counts{}) && local.Root != s.to.path {
		s.OK(local.Root, local.SyncRoot())
	}
	return done
}

func (s *run) readFailed(path string, err error) {
	switch {
	case s.from.cluster != nil:
		s.from.cluster.ReadOK(s.from.show(path), err)
	case errors.Is(err, wire.Invalid):
		s.OK(s.from.show(path), wire.Invalid.Errorf("%s (--exclude leaves it out)", wire.AsError(err).Message))
	default:
		s.OK(s.from.show(path), err)
	}
}

func (s *run) writeFailed(path string, err error) {
	shown := s.to.show(path)
	if errors.Is(err, mirror.ErrUnmounted) {
		err = shell.Advised{Reason: err, Advice: "mount the disk or, if it has gone for good, delete " + transfer.JoinLocal(shown, mirror.MountMarker)}
	}
	s.OK(shown, err)
}

func (s *run) tellVanished(path string) {
	s.vanished = true
	s.Warnf("`%s' has vanished, and is left out", s.from.show(path))
}
