package tui

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"dfsctl/tui/draw"
	"dfsctl/tui/text"
	"dfsctl/tui/tone"
	"dfsctl/wire"
)

type balancerScreen struct {
	*app
	rows list[*wire.NodeStatus]
	// mean and fullest are percentages over the rows. outside counts those beyond the threshold.
	mean, fullest float64
	outside       int

	planning task
	// plan is a dry run, and planned each node's percentage after it.
	plan      *wire.BalancerPlan
	planned   map[wire.NodeName]float64
	plannedAt time.Time
}

func newBalancer(a *app) *balancerScreen {
	type node = *wire.NodeStatus
	a.Goal.Threshold = cmp.Or(a.Goal.Threshold, wire.DefaultThreshold)
	return &balancerScreen{app: a, rows: list[node]{
		id: nodeID, words: func(n node) string { return string(n.Name) + " " + n.Rack },
		orders: []order[node]{
			{"use", func(a, b node) int { return cmp.Compare(use(b), use(a)) }},
			byName[node](),
			{"rack", func(a, b node) int { return compareNames(a.Rack, b.Rack) }},
		},
	}}
}

func percent(part, whole int64) float64 { return 100 * float64(part) / float64(max(whole, 1)) }

// use is what the balancer evens out.
func use(n *wire.NodeStatus) float64 { return percent(n.Space.Used, n.Space.Capacity) }

// goal is that of the run under way, or else the one for the next.
func (s *balancerScreen) goal() wire.BalancerGoal {
	if s.snapshot.balancer.State.Active() {
		return s.snapshot.balancer.Goal
	}
	return s.Goal
}

func (s *balancerScreen) arrange() {
	goal := s.goal()
	nodes := slices.DeleteFunc(slices.Clone(s.snapshot.nodes), func(n *wire.NodeStatus) bool {
		return n.State == wire.NodeDead || n.Service != wire.InService || n.Space.Capacity == 0 ||
			slices.Contains(goal.Exclude, n.Name) || len(goal.Include) > 0 && !slices.Contains(goal.Include, n.Name)
	})
	var total wire.Space
	for _, n := range nodes {
		total = total.Plus(n.Space)
	}
	s.mean, s.fullest, s.outside = percent(total.Used, total.Capacity), 0, 0
	for _, n := range nodes {
		if s.fullest = max(s.fullest, use(n)); math.Abs(use(n)-s.mean) > goal.Threshold {
			s.outside++
		}
	}
	s.rows.set(nodes)
	if s.snapshot.balancer.State.Active() {
		s.dropPlan()
	}
}

func (s *balancerScreen) dropPlan() {
	s.planning.stop()
	s.plan, s.planned = nil, nil
}

func (s *balancerScreen) list() cursor    { return &s.rows }
func (s *balancerScreen) follow() tea.Cmd { return nil }

func (s *balancerScreen) command() []string {
	if s.plan != nil {
		return goalCommand("plan", s.Goal)
	}
	return []string{"balancer", "status"}
}

func goalCommand(verb string, goal wire.BalancerGoal) []string {
	words := []string{"balancer", verb, "--threshold", fmt.Sprint(goal.Threshold)}
	for i, names := range [][]wire.NodeName{goal.Include, goal.Exclude, goal.Source} {
		for _, name := range names {
			words = append(words, [...]string{"--include", "--exclude", "--source"}[i], string(name))
		}
	}
	if goal.VolumesOnly {
		words = append(words, "--volumes-only")
	}
	return words
}

func (s *balancerScreen) keys() []binding {
	bandwidth := action("W", "bandwidth", s.askBandwidth)
	stop := action("B", "stop", s.steer(wire.BalancerStopped, "stop", "Moves under way are finished. What has moved stays where it is."))
	switch s.snapshot.balancer.State {
	case wire.BalancerRunning:
		return []binding{stop, action("P", "pause", s.steer(wire.BalancerPaused, "pause", "Moves under way are finished, and no more start.")), bandwidth}
	case wire.BalancerPaused:
		return []binding{stop, action("P", "resume", s.steer(wire.BalancerRunning, "resume", "The run goes on from where it is.")), bandwidth}
	}
	preview := on("v", "preview", s.preview)
	if s.plan != nil || s.planning.running() {
		preview = onAny("v", "hide plan", just(s.dropPlan), "v", "esc")
	}
	return []binding{action("B", "start", s.proposeStart), preview, on("t", "threshold", s.askThreshold), bandwidth}
}

func (s *balancerScreen) draw(c *draw.Canvas) {
	if s.snapshot.known() {
		s.drawRun(c)
	}
	threshold := s.goal().Threshold
	// The scale ends a little past the fullest node, so that a nearly empty cluster shows its spread too.
	scale := min(10*math.Ceil(max(s.fullest, s.mean+threshold)/10+0.1), 100)
	width := min(c.Width*2/5, 100)
	var summary draw.Line
	if len(s.rows.all) > 0 {
		summary = draw.Line{tone.Plain.Sprintf("Mean %.1f%%, band %.1f%% to %.1f%%: ", s.mean, max(s.mean-threshold, 0), min(s.mean+threshold, 100)),
			counted(tone.Warn, s.outside, "outside")}
	}
	columns := []draw.Column{
		{Title: "NODE", Yields: true}, {Title: "RACK", Yields: true}, {Title: fmt.Sprintf("0%%%*.0f%%", width-3, scale)},
		{Title: "USED", Right: true}, {Least: len("under")}, {Title: "STORED", Right: true, From: wide}, {Right: true},
	}
	if s.plan != nil {
		columns[6].Title = "AFTER"
	}
	s.rows.draw(c, table[*wire.NodeStatus]{
		summary: summary, empty: s.orUnknown("No DataNode can take part."), columns: columns,
		cells: func(n *wire.NodeStatus) []draw.Line {
			t, side := tone.Good, ""
			if off := use(n) - s.mean; off > threshold {
				t, side = tone.Warn, "over"
			} else if off < -threshold {
				t, side = tone.Accent, "under"
			}
			var after draw.Line
			if planned, ok := s.planned[n.Name]; ok {
				after = draw.Line{tone.Strong.Sprintf("%.1f%%", planned)}
			}
			return []draw.Line{plain(n.Name), plain(n.Rack), c.Band(t, use(n)/scale, (s.mean-threshold)/scale, (s.mean+threshold)/scale, width),
				{tone.Plain.Sprintf("%.1f%%", use(n))}, cell(t, side), plain(text.Size(n.Space.Used)), after}
		},
	}, 0)
}

func (s *balancerScreen) drawRun(c *draw.Canvas) {
	run := &s.snapshot.balancer
	part, state := c.Part(4), balancerState(run.State)
	state.Text = strings.ToUpper(state.Text) + "  "
	switch {
	case run.State.Active():
		row := append(draw.Line{state}, part.Meter(tone.Accent, percent(run.Moved, run.Moved+run.Left)/100, 12)...)
		row = append(row, tone.Plain.Sprintf("  %s moved, %s left", text.Size(run.Moved), text.Size(run.Left)))
		if rate := s.rates.balance; rate > 0 && run.State == wire.BalancerRunning {
			row = append(row, tone.Plain.Sprintf(", %s, %s to go", bytesPerSecond(rate), text.Age(timeFor(run.Left, rate))))
		}
		part.Add(row...)
	case run.State == wire.BalancerIdle:
		part.Add(state, tone.Plain.Of("The balancer has not run."))
	default:
		part.Add(state, tone.Plain.Sprintf("%s's run moved %s, and ended at %s.", run.User, text.Size(run.Moved), run.Ended.Std().Format("15:04 on Jan 2")))
	}
	switch {
	case s.plan != nil:
		part.Wrap(tone.Accent.Of("Plan  "), tone.Plain.Sprintf("As of %s: %s %s", s.plannedAt.Format(time.TimeOnly), describePlan(s.plan), obstacleOf(s.plan)), 2)
	case s.planning.running():
		part.Add(tone.Accent.Of("Plan  "), tone.Dim.Of("Working it out..."))
	case run.Reason != "":
		part.Wrap(tone.Warn.Of("Why   "), tone.Plain.Of(run.Reason), 2)
	}
	part.Add(tone.Dim.Sprintf("Threshold %v points, bandwidth %s", s.goal().Threshold, describeBandwidth(run.Bandwidth)))
	part.Leave(0)
	c.Append(part, 0)
}

func describeBandwidth(perSecond int64) string {
	if perSecond == 0 {
		return "unlimited"
	}
	return bytesPerSecond(float64(perSecond)) + " into each node"
}

func describePlan(plan *wire.BalancerPlan) string {
	var moves []string
	if plan.Moves > 0 {
		moves = append(moves, fmt.Sprintf("%s would move, in %s.", text.Size(plan.Bytes), text.Count(plan.Moves, "block")))
	}
	if len(plan.Uneven) > 0 {
		moves = append(moves, "Blocks would move between the volumes of "+text.Count(len(plan.Uneven), "node")+".")
	}
	return cmp.Or(strings.Join(moves, " "), "Nothing would move.")
}

func obstacleOf(plan *wire.BalancerPlan) string {
	if plan.Obstacle == "" {
		return ""
	}
	return "It would fall short: " + plan.Obstacle + "."
}

func (s *balancerScreen) preview() tea.Cmd {
	goal := s.Goal
	return ask(s.planning.start(s.ctx), actionTimeout, func(ctx context.Context) (wire.BalancerPlan, error) {
		return s.dfs.PlanBalancer(ctx, goal)
	}, func(plan wire.BalancerPlan, err error) tea.Cmd {
		if s.dropPlan(); err != nil {
			s.notify(tone.Bad.Of(err.Error()))
			return nil
		}
		s.plan, s.planned, s.plannedAt = &plan, map[wire.NodeName]float64{}, time.Now()
		for _, n := range plan.Nodes {
			s.planned[n.Name] = percent(n.After, n.Capacity)
		}
		return nil
	})
}

func (s *balancerScreen) askThreshold() tea.Cmd {
	return s.prompt("How many points may a node be from the mean?", fmt.Sprint(s.Goal.Threshold), func(typed string) (tea.Cmd, error) {
		points, err := text.ParseThreshold(typed)
		if err != nil {
			return nil, err
		}
		s.Goal.Threshold = points
		s.dropPlan()
		s.arrange()
		return nil, nil
	})
}

func (s *balancerScreen) proposeStart() tea.Cmd {
	goal := s.Goal
	return s.propose("Balancer", func(ctx context.Context) (Plan, error) {
		dry, err := s.dfs.PlanBalancer(ctx, goal)
		plan := Plan{
			Question: fmt.Sprintf("Bring every node within %v points of the mean?", goal.Threshold),
			Effects:  []string{describePlan(&dry) + " A block is copied and verified before its source goes. The run goes on if you quit."},
			Command:  goalCommand("start", goal),
			Do: func(ctx context.Context) (string, error) {
				run, joined, err := s.dfs.StartBalancer(ctx, goal)
				if joined {
					return run.User + "'s run was under way already, and keeps its own goal.", err
				}
				return "The balancer has started.", err
			},
		}
		if goal.VolumesOnly {
			plan.Question = fmt.Sprintf("Bring every volume within %v points of its node's mean?", goal.Threshold)
		}
		if dry.Obstacle != "" {
			plan.Warnings = []string{obstacleOf(&dry)}
		}
		return plan, err
	})
}

func (s *balancerScreen) steer(state wire.BalancerState, verb, effect string) step {
	return func() tea.Cmd {
		return s.propose("Balancer", ready(Plan{
			Question: text.Capitalize(verb) + " the balancer?", Effects: []string{effect}, Command: []string{"balancer", verb},
			Do: func(ctx context.Context) (string, error) {
				run, err := s.dfs.SteerBalancer(ctx, state)
				return "The balancer is " + string(run.State) + ".", err
			},
		}))
	}
}

func (s *balancerScreen) askBandwidth() tea.Cmd {
	return s.prompt("Bytes a second into each node, or 0 for no limit", text.FormatSize(s.snapshot.balancer.Bandwidth), func(typed string) (tea.Cmd, error) {
		perSecond, err := text.ParseRate(typed)
		if err != nil {
			return nil, err
		}
		return s.propose("Balancer", ready(Plan{
			Question: "Make the bandwidth " + describeBandwidth(perSecond) + "?", Effects: []string{"It holds at once, and for later runs."},
			Command: []string{"config", "set", "balancer_bandwidth=" + text.FormatSize(perSecond)},
			Do: func(ctx context.Context) (string, error) {
				return "The bandwidth is " + describeBandwidth(perSecond) + ".", s.dfs.SetBalancerBandwidth(ctx, perSecond)
			},
		})), nil
	})
}
