package sync

import (
	"errors"
	"fmt"
	"path"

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
	old      *wire.FileStatus // what is at the target, if anything
}

func (o *options) run(j *batch.Job, args []string) (err error) {
	o.Overwrite, o.Keep = true, copying.KeepModes
	if o.owners {
		o.Keep = copying.KeepOwners
	}
	s := run{options: o, Job: j}
	if s.from, err = parseSide(j, args[0]); err != nil {
		return err
	}
	if s.to, err = parseSide(j, args[1]); err != nil {
		return err
	}
	if s.from.cluster == nil && s.to.cluster == nil {
		return shell.Usagef("both sides are on this machine; a path in the cluster is written dfs:///PATH")
	}
	for _, side := range []*side{s.from, s.to} {
		if o.delete && side.hasGap() {
			return shell.Usagef("`%s': refusing --delete with a path that has // in it; is a variable unset?", side.typed)
		}
	}
	if !j.OK(s.from.typed, s.findSource()) || !j.OK(s.to.typed, s.findTarget()) {
		return nil
	}
	if err := checkApart(s.from, s.to); err != nil {
		return err
	}
	return s.sync()
}

func (s *run) findSource() error {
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

func (s *run) findTarget() (err error) {
	if s.old, err = s.to.stat(); err != nil {
		return err
	}
	if !s.top.Dir && (batch.SpellsDir(s.to.typed) || s.old != nil && s.old.Dir) {
		s.to.path = transfer.JoinLocal(s.to.path, path.Base(s.from.path))
		if s.to.cluster == nil && copying.FollowLink(s.to.path) != s.to.path {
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
		return wire.CheckAbsolutePath(s.to.path)
	}
	s.to.path = copying.FollowLink(s.to.path)
	return nil
}

func (s *run) sync() error {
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
	findings := planner.Plan(s.Ctx, s.top, s.to.path, s.old)
	result := summary{Unchanged: findings.Unchanged, DryRun: s.dryRun}
	if s.dryRun {
		result.Counts = s.predict(findings)
	} else if !s.Stopped() {
		if err := s.confirm(findings); err != nil {
			return err
		}
		result.Counts = s.apply(planner.Source, target, &plan, findings)
	}
	s.OK("", plan.Err())
	s.summarize(result)
	return nil
}

// openTarget changes nothing yet.
func (s *run) openTarget() (mirror.Target, error) {
	if s.to.cluster != nil {
		return s.ClusterTarget(s.to.cluster)
	}
	root := s.to.path
	if !s.top.Dir || s.old == nil && !spellsSelf(root) {
		root = transfer.ParentOf(root)
	}
	target, err := s.LocalTarget(root)
	target.NoMerge = true
	return target, err
}

func spellsSelf(local string) bool { return path.Base(local) == "." || path.Base(local) == ".." }

func (s *run) massDeletion(findings mirror.Findings) string {
	return fmt.Sprintf("delete %s of the %s in %s", text.Number(findings.Planned.Deleted), text.Count(findings.Planned.Deleted+findings.Kept, "file"), s.to.typed)
}

// confirm comes before any copy, which would dilute the share that the next run sees.
func (s *run) confirm(findings mirror.Findings) error {
	if !findings.DeletesMost() {
		return nil
	}
	return s.Confirm(s.Ctx, s.massDeletion(findings))
}

// predict returns what a dry run would have done.
func (s *run) predict(findings mirror.Findings) mirror.Counts {
	if findings.Incomplete && s.delete {
		s.Warnf("nothing would be deleted, because not everything could be listed")
		findings.Planned.Deleted = 0
	} else if findings.DeletesMost() && !s.Yes {
		s.Warnf("this would %s, which needs --yes", s.massDeletion(findings))
	}
	return findings.Planned
}

func (s *run) apply(source transfer.Source, target mirror.Target, plan *mirror.Spool, findings mirror.Findings) (done mirror.Counts) {
	local, isLocal := target.(*transfer.LocalTarget)
	if isLocal && !s.OK(local.Root, local.MakeRoot()) {
		return done
	}
	applier := mirror.Applier{Copier: s.Copier(s.Job, source, target), Target: target, Done: func(step mirror.Step) {
		if done.Add(step); s.verbose {
			s.show(step)
		}
	}}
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
		s.OK(path, wire.Invalid.Errorf("%s (--exclude leaves it out)", wire.AsError(err).Message))
	default:
		s.OK(path, err)
	}
}

func (s *run) writeFailed(path string, err error) { s.OK(s.to.show(path), err) }
