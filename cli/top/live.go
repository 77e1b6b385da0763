package top

import (
	"context"
	"fmt"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"dfsctl/cli/internal/fullscreen"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire/client"
)

// live shows one sample while it takes the next.
type live struct {
	ctx           context.Context
	dfs           *client.Client
	by            client.LoadGrouping
	interval      time.Duration
	width, height int
	latest        sampled
}

type sampled struct {
	sample *client.LoadSample
	err    error
}

func watch(j *shell.Job, by client.LoadGrouping, interval time.Duration) error {
	ctx, stop := fullscreen.UntilHangUp(j.Ctx)
	defer stop()
	in, out := j.Terminal()
	screen := &live{ctx: ctx, dfs: j.DFS, by: by, interval: interval, width: 80, height: 24}
	_, err := tea.NewProgram(screen, tea.WithContext(ctx), tea.WithInput(in), tea.WithOutput(out), tea.WithAltScreen(), tea.WithoutSignalHandler()).Run()
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case screen.refused():
		return screen.latest.err
	}
	return err
}

// refused reports whether to ask again would be of no use.
func (l *live) refused() bool { return shell.CodeOf(l.latest.err) == shell.ExitDenied }

func (l *live) Init() tea.Cmd { return l.takeSample }

func (l *live) takeSample() tea.Msg {
	next := time.After(l.interval) // also if the sample fails at once
	sample, err := l.dfs.Top(l.ctx, l.interval)
	<-next
	return sampled{sample, err}
}

func (l *live) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case sampled:
		if l.latest = msg; l.refused() {
			return l, tea.Quit
		}
		return l, l.takeSample
	case tea.WindowSizeMsg:
		if msg.Width > 0 && msg.Height > 0 {
			l.width, l.height = msg.Width, msg.Height
		}
	case tea.KeyMsg:
		key := msg.String()
		if key == "q" || key == "esc" || key == "ctrl+c" {
			return l, tea.Quit
		}
		for _, by := range client.LoadGroupings() {
			if key == string(by[:1]) {
				l.by = by
			}
		}
	}
	return l, nil
}

func (l *live) View() string {
	lines := []string{fmt.Sprintf("dfsctl top, by %s, every %s    u user  h host  p path  n node  q quit", l.by, text.FormatDuration(l.interval))}
	switch sample := l.latest.sample; {
	case l.latest.err != nil:
		lines = append(lines, "", text.Escape("Still trying: "+l.latest.err.Error()))
	case sample == nil:
		lines = append(lines, "", "Taking the first sample...")
	default:
		lines = append(lines, l.body(sample)...)
	}
	lines = lines[:min(len(lines), l.height)]
	for i := range lines {
		lines[i] = ansi.Truncate(lines[i], l.width, "~")
	}
	return strings.Join(lines, "\n")
}

func (l *live) body(sample *client.LoadSample) []string {
	var total client.LoadRow
	for _, row := range sample.Rows(client.ByUser) {
		total.Calls, total.Read, total.Written = total.Calls+row.Calls, total.Read+row.Read, total.Written+row.Written
	}
	lines := []string{fmt.Sprintf("In all: %s calls/s, %s/s read, %s/s written", text.Rate(total.Calls), text.Size(int64(total.Read)), text.Size(int64(total.Written)))}
	missing := text.Unseen(sample.Unseen)
	for _, line := range missing[:min(len(missing), 3)] {
		lines = append(lines, text.Escape("! "+line))
	}
	rows := sample.Rows(l.by)
	lines = append(append(lines, ""), table(rows, l.by, sample.Caps)...)
	if len(rows) == 0 {
		return append(lines, "No work was seen.")
	}
	if room := l.height - 1; len(lines) > room && room > 1 {
		return append(lines[:room-1], fmt.Sprintf("and %d more", len(lines)-room+1))
	}
	return lines
}
