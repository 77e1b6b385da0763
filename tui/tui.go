// Package tui shows a cluster, and runs it, in a terminal. docs/operating/tui.md is its manual.
//
// Each screen is a model over Cluster. Update and View do no I/O: see async.go for how it is asked for.
package tui

import (
	"context"
	"errors"
	"io"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"dfsctl/fsck"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// Screen is one of the screens.
type Screen int

// The screens, in the order of their keys.
const (
	Overview Screen = iota
	Nodes
	Files
	Fsck
	Balancer
	HA
	Events
	Top
	Space
)

// Titles are the screens' names.
var Titles = [...]string{"Overview", "Nodes", "Files", "Fsck", "Balancer", "HA", "Events", "Top", "Space"}

// DefaultRefresh is the usual time between polls.
const DefaultRefresh = 2 * time.Second

// Options say how the TUI starts and looks.
type Options struct {
	// Name is what the cluster is called.
	Name string
	// Flags are what each command line needs to reach this cluster, such as --config FILE.
	Flags                   []string
	Screen                  Screen
	Refresh                 time.Duration
	ReadOnly, ASCII, Colour bool
	// Check, if it has a path, is run at once.
	Check fsck.Options
	// Goal is what the balancer is offered.
	Goal wire.BalancerGoal
	// Extras are further actions on every screen.
	Extras []Extra
}

// Extra is an action that the TUI's caller provides.
type Extra struct {
	// Key is a capital that no screen uses.
	Key, Help string
	// Preview is given the node or member that is selected, if any.
	Preview func(ctx context.Context, selected wire.NodeName) (Plan, error)
}

// Run shows the cluster until the user quits or ctx ends. It restores the terminal, also after a panic.
func Run(ctx context.Context, dfs *client.Client, options Options, in io.Reader, out io.Writer) error {
	calls, cancel := context.WithCancel(ctx)
	defer cancel()
	a := newApp(calls, live{dfs}, options)
	_, err := tea.NewProgram(a,
		tea.WithContext(ctx), tea.WithoutSignalHandler(), tea.WithAltScreen(), tea.WithInput(in), tea.WithOutput(out)).Run()
	if ctx.Err() != nil && !errors.Is(err, tea.ErrProgramPanic) {
		err = context.Cause(ctx)
	}
	return errors.Join(a.unknownOutcomes(), err)
}
