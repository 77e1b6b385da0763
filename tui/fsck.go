package tui

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"dfsctl/fsck"
	"dfsctl/tui/text"
	"dfsctl/tui/tone"
	"dfsctl/wire"
)

// keptFindings bounds the files that are listed. The worst stay.
const keptFindings = 5000

type fsckScreen struct {
	*app
	findings list[*fsck.File]
	checking task
	// check is the latest, or nil before the first.
	check *check
	// repairing checks again after each poll, until nothing is left that repair can fix.
	repairing bool
}

// check is one pass over a tree.
type check struct {
	fsck.Options
	began, ended time.Time
	// done and total are files or, when verifying, bytes. A total of 0 is unknown.
	done, total int64
	found       int
	files       []*fsck.File
	// report is set at the end, and err if that came early.
	report *fsck.Report
	err    error
}

// checkUpdate is one thing that a check has to tell.
type checkUpdate struct {
	total, advance int64
	file           *fsck.File
	report         *fsck.Report
	err            error
}

func newFsck(a *app) *fsckScreen {
	type file = *fsck.File
	return &fsckScreen{app: a, findings: list[file]{
		id: func(f file) string { return f.Path },
		words: func(f file) string {
			return f.Path + " " + faultWord(f.Findings[0].Fault, !f.Findings[0].Code.IsZero()).Text + " " + f.Findings[0].Prospect()
		},
		orders: []order[file]{{"harm", byHarm}, byName[file]()},
	}}
}

func byHarm(a, b *fsck.File) int {
	return cmp.Compare(fsck.Rank(a.Findings[0].Fault), fsck.Rank(b.Findings[0].Fault))
}

func faultWord(fault wire.Fault, coded bool) tone.Span {
	words := map[wire.Fault]string{
		wire.FaultUnder: "few copies", wire.FaultMisplaced: "misplaced", wire.FaultOver: "extra copy", wire.FaultBadReplica: "bad copy",
	}
	if coded {
		words = map[wire.Fault]string{
			wire.FaultUnder: "few fragments", wire.FaultMisplaced: "misplaced", wire.FaultOver: "spare data", wire.FaultBadReplica: "bad fragment",
		}
	}
	switch {
	case fault == "":
		return tone.Good.Of("ok")
	case fsck.Harms(fault):
		return tone.Bad.Of(strings.ToUpper(string(fault)))
	}
	return tone.Warn.Of(cmp.Or(words[fault], string(fault)))
}

func (s *fsckScreen) start(options fsck.Options) tea.Cmd {
	s.findings.reset("")
	s.repairing = false
	s.check = &check{Options: options, began: time.Now()}
	return s.run(s.check)
}

// again checks the same tree by the NameNode's records, which remember what a reread has found.
// The last result stays on the screen until this one is whole.
func (s *fsckScreen) again() tea.Cmd {
	differ := s.check.report != nil && s.check.report.Diverges()
	return s.run(&check{Options: fsck.Options{Path: s.check.Path, Verify: differ}, began: time.Now()})
}

func (s *fsckScreen) run(k *check) tea.Cmd {
	ctx, options := s.checking.start(s.ctx), k.Options
	return stream(ctx, 1, func(emit func(checkUpdate)) {
		tree, _ := s.dfs.Summarize(ctx, options.Path) // without a total, there is only no bar
		emit(checkUpdate{total: options.Total(tree)})
		options.Progress = func(amount int64) { emit(checkUpdate{advance: amount}) }
		report, err := s.dfs.Check(ctx, options, func(file *fsck.File) error {
			emit(checkUpdate{file: file})
			return ctx.Err()
		})
		emit(checkUpdate{report: &report, err: err})
	}, func(batch []checkUpdate, _ bool) { s.take(k, batch) })
}

func (s *fsckScreen) take(k *check, batch []checkUpdate) {
	before := k.found
	for _, n := range batch {
		k.total, k.done = k.total+n.total, k.done+n.advance
		if n.file != nil && len(n.file.Findings) > 0 {
			k.files, k.found = append(k.files, n.file), k.found+1
		}
		if n.report != nil {
			k.report, k.err, k.ended = n.report, n.err, time.Now()
		}
	}
	if len(k.files) > keptFindings {
		slices.SortStableFunc(k.files, byHarm)
		k.files = slices.Clone(k.files[:keptFindings])
	}
	first := s.check == k
	if k.report != nil {
		s.checking.stop()
		s.check = k
		if s.repairing && k.err == nil && k.report.RepairLeft() == 0 {
			s.repairing = false
			s.notify(tone.Good.Of("Repair has mended all that it can."))
		}
	}
	if k.report != nil || first && k.found > before {
		if s.findings.set(k.files); first {
			s.findings.rest()
		}
	}
}

func (s *fsckScreen) follow() tea.Cmd {
	if s.repairing && !s.checking.running() {
		return s.again()
	}
	return nil
}

func (s *fsckScreen) list() cursor { return &s.findings }

func (s *fsckScreen) path() string {
	if s.check == nil {
		return "/"
	}
	return s.check.Path
}

func (s *fsckScreen) command() []string {
	if s.check != nil && s.check.Verify {
		return []string{"fsck", s.path(), "--verify"}
	}
	return []string{"fsck", s.path()}
}

func (s *fsckScreen) keys() (keys []binding) {
	if s.checking.running() || s.repairing {
		keys = append(keys, on("Esc", "cancel", just(s.cancel)))
	}
	if file, ok := s.findings.current(); ok {
		keys = append(keys, on("Enter", "blocks", func() tea.Cmd { return s.files.reveal(file.Path, file.Status) }))
		if file.Status.Open {
			keys = append(keys, s.recoverKey(file.Path))
		}
		if file.Damaged() {
			keys = append(keys, action("M", "salvage", s.proposeDisposal(file, fsck.Disposal{Salvage: true})),
				action("X", "delete", s.proposeDisposal(file, fsck.Disposal{Final: true})))
		}
	}
	if k := s.check; k != nil && k.report != nil && k.found > 0 && !s.repairing {
		keys = append(keys, action("R", "repair", s.proposeRepair))
	}
	return append(keys, on("f", "check", s.askPath("Check which path?", false)), on("v", "verify", s.askPath("Reread every replica under which path?", true)))
}

func (s *fsckScreen) cancel() {
	s.checking.stop()
	if s.repairing = false; s.check.report == nil {
		s.check.err, s.check.ended = wire.Failed.Errorf("it was cancelled"), time.Now()
	}
}

func (s *fsckScreen) askPath(title string, verify bool) step {
	return func() tea.Cmd {
		return s.prompt(title, s.path(), func(typed string) (tea.Cmd, error) {
			if !path.IsAbs(typed) {
				return nil, wire.Invalid.Errorf("the path must start with /")
			}
			return s.start(fsck.Options{Path: path.Clean(typed), Verify: verify}), nil
		})
	}
}

func (s *fsckScreen) proposeRepair() tea.Cmd {
	tree, repairable := s.path(), s.check.report.RepairLeft()
	return s.proposeThen("Repair", func(ctx context.Context) (Plan, error) {
		plan := Plan{
			Question: fmt.Sprintf("Repair %s under %s now, and wait until it is done?", text.Count(repairable, "block"), tree),
			Effects:  []string{"The NameNode makes new copies from good ones, and removes a bad one only afterwards. This screen checks again until it has finished."},
			Command:  []string{"fsck", tree, "--repair"},
			Do:       func(context.Context) (string, error) { return "Waiting for the repair.", nil },
		}
		policy, _, err := s.dfs.Policy(ctx)
		if policy.RepairPaused {
			plan.Question, plan.Command = "Repair is paused. Resume it, for the whole cluster?", []string{"repair", "resume"}
			plan.Do = func(ctx context.Context) (string, error) { return "Repair goes on.", s.dfs.SetRepairPaused(ctx, false) }
		} else if err == nil && repairable == 0 {
			err = wire.Failed.Errorf("Nothing here can be repaired now. Each finding has its next step.")
		}
		return plan, err
	}, just(func() { s.repairing = true }))
}

func (s *fsckScreen) proposeDisposal(file *fsck.File, disposal fsck.Disposal) step {
	title, plan := "Delete", Plan{
		Question: "Delete " + file.Path + " for good?",
		Warnings: []string{"All " + text.Size(file.Status.Size) + " of it go, also what can still be read. It does not go to the trash."},
		Command:  []string{"fsck", file.Path, "--delete"},
	}
	if disposal.Salvage {
		title, plan = "Salvage", Plan{
			Question: "Salvage " + file.Path + "?",
			Effects:  []string{"What can be read is copied under " + fsck.LostAndFound + ", and the file goes to the trash."},
			Command:  []string{"fsck", file.Path, "--move"},
		}
	}
	plan.Effects = append(plan.Effects, "It is checked once more first, and left alone unless some of it is lost for good.")
	plan.Word = confirmWord(path.Base(file.Path), strings.ToLower(title))
	plan.Do = func(ctx context.Context) (string, error) {
		switch outcome, err := s.dfs.Dispose(ctx, file, disposal); {
		case err != nil:
			return "", err
		case outcome.Spared != "":
			return "", wire.Failed.Errorf("left alone, because %s", outcome.Spared).At(file.Path)
		case outcome.Path != "":
			return fmt.Sprintf("Salvaged %s into %s.", text.Size(outcome.Bytes), outcome.Path), nil
		case outcome.InTrash:
			return "Nothing could be read. " + file.Path + " is in the trash.", nil
		}
		return file.Path + " is deleted.", nil
	}
	return func() tea.Cmd { return s.proposeThen(title, ready(plan), func() tea.Cmd { return s.drop(file) }) }
}

// drop takes a file that is gone off the list. A check under way goes on: a quick one in place of a
// reread would pass replicas that were never read.
func (s *fsckScreen) drop(gone *fsck.File) tea.Cmd {
	k := s.check
	if !k.ended.IsZero() {
		return s.again()
	}
	if i := slices.Index(k.files, gone); i >= 0 {
		k.files, k.found = slices.Delete(k.files, i, i+1), k.found-1
		s.findings.set(k.files)
	}
	return nil
}
