package sync

import (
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
}

// actionNames has the steps that people care to hear of.
var actionNames = map[mirror.Action]string{
	mirror.MakeDir: "mkdir", mirror.Copy: "copy", mirror.Update: "update", mirror.Clear: "delete", mirror.Delete: "delete",
}

func (s *run) show(step mirror.Step) {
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

func (s *run) summarize(result summary) {
	result.Failed = s.Failures()
	format := "Copied %s (%s), updated %s, deleted %s; %s unchanged, %s failed"
	if s.dryRun {
		format = "Would copy %s (%s), update %s, delete %s; %s unchanged, %s failed"
	}
	s.Announce(result, format, text.Count(result.Files, "file"), text.Size(result.Bytes), text.Number(result.Updated),
		text.Number(result.Deleted), text.Number(result.Unchanged), text.Number(result.Failed))
}
