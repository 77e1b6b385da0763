package sync

import (
	"dfsctl/cli/internal/copying"
	"dfsctl/cli/internal/mirror"
	"dfsctl/tui/text"
)

type summary struct {
	mirror.Counts
	Unchanged int64 `json:"unchanged"`
	Failed    int64 `json:"failed"`
	DryRun    bool  `json:"dry_run"`
}

type changeJSON struct {
	Action string `json:"action"`
	Path   string `json:"path"`
	From   string `json:"from,omitempty"`
}

// actionNames has the steps that people care to hear of.
var actionNames = map[mirror.Action]string{
	mirror.MakeDir: "mkdir", mirror.Copy: "copy", mirror.Rename: "rename", mirror.Update: "update", mirror.Clear: "delete", mirror.Delete: "delete",
}

func (s *run) show(step mirror.Step) {
	name, worthTelling := actionNames[step.Action]
	change := changeJSON{Action: name, Path: s.to.show(step.To)}
	if step.Action == mirror.Rename {
		change.From = s.to.show(step.Old.Path)
	}
	switch {
	case !worthTelling || step.IsVoid():
	case s.JSON:
		s.PrintJSON(change)
	case change.From != "":
		s.Printf("%-6s %s -> %s\n", name, s.Text(change.From), s.Text(change.Path))
	default:
		s.Printf("%-6s %s\n", name, s.Text(change.Path))
	}
}

func (s *run) summarize(result summary) {
	result.Failed = s.Failures()
	format, renamed := "Copied %s (%s), %supdated %s, deleted %s; %s unchanged, %s failed%s", "renamed "
	if s.dryRun {
		format, renamed = "Would copy %s (%s), %supdate %s, delete %s; %s unchanged, %s failed%s", "rename "
	}
	if renamed += text.Number(result.Renamed) + ", "; result.Renamed == 0 {
		renamed = ""
	}
	var note string
	if result.HardLinks > 0 {
		note = "; " + copying.HardLinkNote(result.HardLinks)
	}
	s.Announce(result, format, text.Count(result.Files, "file"), text.Size(result.Bytes), renamed, text.Number(result.Updated),
		text.Number(result.Deleted), text.Number(result.Unchanged), text.Number(result.Failed), note)
}
