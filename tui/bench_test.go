package tui

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"
)

// BenchmarkKeyToFrame has 10,000 nodes at 200x50. bubbletea writes the frame within another sixtieth of a second.
func BenchmarkKeyToFrame(b *testing.B) {
	dfs := healthyCluster(10_000)
	snapshot, _ := takeSnapshot(b.Context(), dfs, 0)
	press := func(keys ...tea.KeyMsg) func(*app, int) {
		return func(a *app, i int) { a.Update(keys[i%len(keys)]) }
	}
	char := func(r rune) tea.KeyMsg { return tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{r}} }
	for name, do := range map[string]func(*app, int){
		"move":   press(char('j')),
		"sort":   press(char('s')),
		"filter": press(char('/'), char('r'), char('2'), tea.KeyMsg{Type: tea.KeyEsc}),
		// A key may have to wait for this.
		"poll": func(a *app, _ int) { a.takeSnapshot(snapshot, nil) },
	} {
		b.Run(name, func(b *testing.B) {
			a := newApp(b.Context(), dfs, Options{Screen: Nodes, Refresh: time.Hour, Colour: true})
			a.Update(tea.WindowSizeMsg{Width: 200, Height: 50})
			a.takeSnapshot(snapshot, nil)
			for i := 0; b.Loop(); i++ {
				do(a, i)
				a.View()
			}
		})
	}
}

type byteCounter struct{ atomic.Int64 }

func (c *byteCounter) Write(p []byte) (int, error) {
	c.Add(int64(len(p)))
	return len(p), nil
}

// BenchmarkIdleScreen counts what bubbletea sends, in colour at 200x50, while a busy cluster is only watched.
func BenchmarkIdleScreen(b *testing.B) {
	for _, screen := range []Screen{Overview, Nodes, Balancer} {
		b.Run(Titles[screen], func(b *testing.B) {
			ctx, cancel := context.WithCancel(b.Context())
			defer cancel()
			var sent byteCounter
			a := newApp(ctx, healthyCluster(10_000), Options{Screen: screen, Refresh: DefaultRefresh, Colour: true})
			program := tea.NewProgram(a, tea.WithContext(ctx), tea.WithInput(nil), tea.WithOutput(&sent), tea.WithAltScreen(), tea.WithoutSignalHandler())
			go func() { _, _ = program.Run() }() // it ends with ctx
			program.Send(tea.WindowSizeMsg{Width: 200, Height: 50})
			time.Sleep(time.Second)
			sent.Store(0)
			for b.Loop() {
				time.Sleep(2 * DefaultRefresh)
			}
			b.ReportMetric(float64(sent.Load())/b.Elapsed().Seconds(), "B/s")
		})
	}
}
