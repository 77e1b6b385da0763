package tui

import (
	"context"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"dfsctl/tui/draw"
	"dfsctl/tui/tone"
	"dfsctl/wire"
)

// noticeTime is how long good news stays. Bad news stays until the next key.
const noticeTime = 10 * time.Second

// screen is what differs between the screens.
type screen interface {
	draw(c *draw.Canvas)
	// keys are the screen's own, most useful first.
	keys() []binding
	// command is the words of the command that prints what the screen shows.
	command() []string
	list() cursor
	// follow fetches what the screen needs beyond the snapshot, whenever it is shown or there is a new one.
	follow() tea.Cmd
}

// app is the model. A dialog lies over a page, and a page over the screen.
type app struct {
	Options
	ctx           context.Context
	dfs           Cluster
	glyphs        *draw.Glyphs
	palette       *tone.Palette
	width, height int

	started                     time.Time
	clusterPoller, memberPoller poller
	paused                      bool
	snapshot                    snapshot
	pollError                   error
	rates                       rates

	overview *overviewScreen
	nodes    *nodesScreen
	files    *filesScreen
	fsck     *fsckScreen
	balancer *balancerScreen
	ha       *haScreen
	events   *eventsScreen
	top      *topScreen
	space    *spaceScreen

	filtering bool
	page      *page
	dialog    *dialog
	notice    tone.Span
	noticed   time.Time
	// uncertainSince is set while the notice is of an action that got no answer.
	uncertainSince time.Time
	underWay       []*Plan
	history        []ranCommand
}

func newApp(ctx context.Context, dfs Cluster, options Options) *app {
	a := &app{Options: options, ctx: ctx, dfs: dfs, glyphs: draw.Unicode, started: time.Now()}
	if a.ASCII {
		a.glyphs = draw.ASCII
	}
	if a.Colour {
		a.palette = tone.Colours()
	}
	a.overview, a.nodes, a.files, a.fsck = newOverview(a), newNodes(a), newFiles(a), newFsck(a)
	a.balancer, a.ha, a.events = newBalancer(a), newHA(a), newEvents(a)
	a.top, a.space = newTop(a), newSpace(a)
	return a
}

func (a *app) screen() screen {
	return [...]screen{a.overview, a.nodes, a.files, a.fsck, a.balancer, a.ha, a.events, a.top, a.space}[a.Screen]
}

func (a *app) Init() tea.Cmd {
	var check tea.Cmd
	if a.Check.Path != "" {
		check = a.fsck.start(a.Check)
	}
	return tea.Batch(a.refresh(), a.tick(), check)
}

// tick redraws each second, so that ages move.
func (a *app) tick() tea.Cmd {
	if a.notice.Tone == tone.Good && time.Since(a.noticed) > noticeTime {
		a.notify(tone.Span{})
	}
	return after(time.Second, a.tick)
}

func (a *app) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	switch message := message.(type) {
	case step:
		return a, message()
	case tea.KeyMsg:
		return a, a.press(message)
	case tea.WindowSizeMsg:
		a.width, a.height = message.Width, message.Height
	}
	return a, nil
}

func (a *app) show(screen Screen) tea.Cmd {
	a.files.leave()
	if a.space.leave(); screen != Top {
		a.top.leave()
	}
	a.Screen, a.page = screen, nil
	a.screen().list().rest()
	return a.screen().follow()
}

func (a *app) notify(notice tone.Span) {
	a.notice, a.noticed, a.uncertainSince = notice, time.Now(), time.Time{}
}

// selectedNode is the DataNode or member under the cursor, if there is one.
func (a *app) selectedNode() wire.NodeName {
	if a.Screen == Nodes && !a.nodes.byRack || a.Screen == Balancer || a.Screen == HA {
		return wire.NodeName(a.screen().list().selection())
	}
	return ""
}
