package tui

import (
	"context"
	"encoding/hex"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	tea "github.com/charmbracelet/bubbletea"

	"dfsctl/fsck"
	"dfsctl/tui/draw"
	"dfsctl/tui/text"
	"dfsctl/tui/tone"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func (s *filesScreen) entryKeys(name string, e *wire.FileStatus) (keys []binding) {
	id := e.ID
	_, _, frozen := wire.CutSnapshot(name)
	if e.Open && !frozen {
		keys = append(keys, s.recoverKey(name))
	}
	if !e.Dir && !e.IsLink() {
		keys = append(keys, on("v", "view", func() tea.Cmd { return s.preview(name) }))
		if !frozen {
			keys = append(keys, action("R", "copies", func() tea.Cmd { return s.askReplication(name, id, e.Replication) }))
		}
	}
	if !frozen {
		keys = append(keys, s.deleteKey(name, id))
	}
	if e.IsLink() {
		return keys
	}
	return append(keys, on("f", "fsck", func() tea.Cmd { return tea.Batch(s.show(Fsck), s.fsck.start(fsck.Options{Path: name})) }),
		on("a", "ACL", func() tea.Cmd { return s.showAttributes(name) }))
}

func (s *filesScreen) deleteKey(name string, id wire.FileID) binding {
	return action("X", "delete", func() tea.Cmd {
		return s.proposeThen("Delete", func(ctx context.Context) (Plan, error) { return s.deletion(ctx, name, id) }, just(func() {
			if s.file != nil && s.file.path == name {
				s.leave()
				s.file = nil
			}
		}))
	})
}

func (s *filesScreen) preview(name string) tea.Cmd {
	p := &page{title: name, command: []string{"head", "-c", strconv.Itoa(previewBytes), name}, fill: func(c *draw.Canvas) { c.Add(tone.Dim.Of("Reading...")) }}
	s.page = p
	return ask(s.ctx, askTimeout, func(ctx context.Context) ([]byte, error) { return s.dfs.Head(ctx, name, previewBytes) }, func(head []byte, err error) tea.Cmd {
		p.fill = func(c *draw.Canvas) { drawPreview(c, head, err) }
		return nil
	})
}

func drawPreview(c *draw.Canvas, head []byte, err error) {
	content := strings.ReplaceAll(string(head), "\t", "    ")
	if slices.Contains(head, 0) || len(head)-len(strings.ToValidUTF8(string(head), "")) >= utf8.UTFMax {
		content = hex.Dump(head)
	}
	for line := range strings.Lines(content) {
		c.Wrap(tone.Span{}, tone.Plain.Of(strings.TrimSuffix(line, "\n")), 0)
	}
	switch {
	case err != nil:
		c.Wrap(tone.Span{}, tone.Bad.Of(err.Error()), 0)
	case len(head) == previewBytes:
		c.Add(tone.Dim.Of("That is the first " + text.Size(previewBytes) + ". `dfsctl cat` prints all of it."))
	default:
		c.Add(tone.Dim.Of("End of the file."))
	}
}

// statSame describes a path, which must still name the file that the user chose.
func (s *filesScreen) statSame(ctx context.Context, name string, id wire.FileID) (wire.FileStatus, error) {
	status, err := s.dfs.Lstat(ctx, name)
	if err == nil && status.ID != id {
		err = wire.Stale.Errorf("it has been replaced since it was listed").At(name)
	}
	return status, err
}

func (s *filesScreen) askReplication(name string, id wire.FileID, now int) tea.Cmd {
	return s.prompt("How many copies of "+path.Base(name)+"?", strconv.Itoa(now), func(typed string) (tea.Cmd, error) {
		copies, err := strconv.Atoi(strings.TrimSpace(typed))
		if err != nil {
			return nil, wire.Invalid.Errorf("%q is not a number such as 3", typed)
		}
		if err := wire.CheckReplication(copies); err != nil {
			return nil, err
		}
		return s.propose("Replication", func(ctx context.Context) (Plan, error) { return s.replication(ctx, name, id, copies) }), nil
	})
}

func (s *filesScreen) replication(ctx context.Context, name string, id wire.FileID, copies int) (Plan, error) {
	status, err := s.statSame(ctx, name, id)
	plan := Plan{
		Question: fmt.Sprintf("Change the replication of %s from %d to %d?", name, status.Replication, copies),
		Effects: []string{fmt.Sprintf("It will take %s in place of %s.",
			text.Size(status.StoredAt(copies)), text.Size(status.Stored()))},
		Command: onPath(name, "setrep", strconv.Itoa(copies)),
		Do: func(ctx context.Context) (string, error) {
			if _, err := s.statSame(ctx, name, id); err != nil {
				return "", err
			}
			return fmt.Sprintf("The replication of %s is %d.", name, copies), s.dfs.SetAttributes(ctx, name, wire.Attributes{Replication: copies})
		},
	}
	if status.CodedBytes > 0 {
		plan.Effects = append(plan.Effects, "Its coded blocks stay as they are.")
	}
	if copies == 1 && status.CodedBytes > 0 {
		plan.Warnings = []string{"With one copy, the loss of one disk loses any block that is not coded."}
	} else if copies == 1 {
		plan.Warnings = []string{"With one copy, the loss of one disk loses the file."}
	}
	return plan, err
}

// onPath returns a command that changes only the path name, even when run again after that is gone.
func onPath(name string, command ...string) []string {
	if strings.ContainsAny(name, `*?[{\`) {
		command = append(command, "--no-glob")
	}
	return append(command, name)
}

func (s *filesScreen) deletion(ctx context.Context, name string, id wire.FileID) (Plan, error) {
	status, err := s.statSame(ctx, name, id)
	if err != nil {
		return Plan{}, err
	}
	tree, err := s.dfs.Summarize(client.NoFollowLast(ctx), name)
	if err != nil {
		return Plan{}, err
	}
	policy, _, err := s.dfs.Policy(ctx)
	plan := Plan{
		Question: fmt.Sprintf("Delete %s (%s, %s)?", name, text.Count(tree.Files, "file"), text.Size(tree.Bytes)),
		Effects:  []string{"It goes to the trash, from which `dfsctl trash restore` brings it back for " + text.FormatDuration(policy.TrashPeriod) + "."},
		Command:  onPath(name, "rm"), Word: confirmWord(path.Base(name), "delete"),
		Do: func(ctx context.Context) (string, error) {
			item, err := s.dfs.Delete(ctx, name, client.DeleteOptions{Recursive: status.Dir, Only: id})
			if item == 0 {
				return name + " is deleted.", err
			}
			return name + " is in the trash.", err
		},
	}
	if status.Dir {
		plan.Command = onPath(name, "rm", "-r")
	} else if status.IsLink() {
		plan.Question = fmt.Sprintf("Delete the link %s, and leave %s as it is?", name, status.Target)
	}
	if policy.TrashPeriod == 0 {
		plan.Effects, plan.Warnings = nil, []string{"This cluster keeps no trash, so it is gone for good."}
	}
	return plan, err
}
