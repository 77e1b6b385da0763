package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"dfsctl/tui/draw"
	"dfsctl/tui/text"
	"dfsctl/tui/tone"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

type haScreen struct {
	*app
	members list[client.MemberReport]
	group   client.Group
	// err is why group is out of date, and asked when it was not.
	err   error
	asked time.Time
}

func newHA(a *app) *haScreen {
	type member = client.MemberReport
	return &haScreen{app: a, members: list[member]{
		id:    func(m member) string { return string(m.Name) },
		words: func(m member) string { return fmt.Sprint(m.Name, " ", m.Role, " ", m.State) },
	}}
}

func (s *haScreen) takeMembers(group client.Group, err error) tea.Cmd {
	if s.err = err; err == nil {
		s.group, s.asked = group, time.Now()
		s.members.set(group)
	}
	return nil
}

func (s *haScreen) list() cursor      { return &s.members }
func (s *haScreen) command() []string { return []string{"ha", "status"} }
func (s *haScreen) follow() tea.Cmd   { return nil }

func (s *haScreen) keys() []binding {
	safeMode := action("S", "enter safe mode", func() tea.Cmd { return s.propose("Safe mode", s.enterSafeMode) })
	if len(s.snapshot.status.SafeMode) > 0 {
		safeMode = action("S", "leave safe mode", func() tea.Cmd { return s.propose("Safe mode", s.leaveSafeMode) })
	}
	selected, ok := s.members.current()
	if !ok {
		return []binding{safeMode}
	}
	return []binding{action("F", "fail over", func() tea.Cmd {
		return s.propose("Failover", func(ctx context.Context) (Plan, error) { return s.failover(ctx, selected.Name) })
	}), safeMode}
}

func memberState(m client.MemberReport) tone.Span {
	tones := map[wire.MemberState]tone.Tone{wire.MemberActive: tone.Good, wire.MemberUnreachable: tone.Bad, wire.MemberInvited: tone.Warn}
	return tones[m.State].Of(string(m.State))
}

// behind counts the edits that another member has applied and this one has not.
func behind(group client.Group, m client.MemberReport) (edits int64) {
	for _, other := range group {
		edits = max(edits, int64(other.Applied)-int64(m.Applied))
	}
	return edits
}

// brief is the overview's line.
func (s *haScreen) brief() draw.Line {
	if s.err != nil || len(s.group) == 0 {
		return draw.Line{dash}
	}
	var spans []tone.Span
	for _, m := range s.group {
		state := memberState(m)
		spans = append(spans, state.Tone.Sprintf("%s %s", m.Name, state.Text))
	}
	return joined(spans...)
}

func (s *haScreen) draw(c *draw.Canvas) {
	switch _, active := s.group.Active(); {
	case len(s.group) == 0:
	case s.err != nil:
		c.Add(tone.Warn.Of("No member answers. This is how they were " + text.Age(time.Since(s.asked)) + " ago."))
	case !active:
		c.Wrap(tone.Span{}, tone.Bad.Of(text.GroupVerdict(s.group)), 2)
	default:
		c.Wrap(tone.Span{}, tone.Strong.Of(text.GroupVerdict(s.group)), 2)
	}
	part := c.Part(min(max(len(s.group), 1)+2, c.Free()/2))
	s.members.draw(part, table[client.MemberReport]{
		empty: "No member has answered.",
		columns: []draw.Column{
			{Title: "MEMBER", Yields: true}, {Title: "ROLE"}, {Title: "STATE"}, {Title: "TERM", Right: true}, {Title: "APPLIED", Right: true},
			{Title: "BEHIND", Right: true}, {Title: "CHECKPOINT", Right: true}, {Title: "ADDRESS", From: wide},
			{Title: "VERSION", Yields: true},
		},
		cells: s.memberCells,
	}, 0)
	c.Append(part, 0)
	notes := c.Part(min(4, c.Free()/3))
	if s.err != nil {
		notes.Wrap(tone.Span{}, tone.Warn.Of(s.err.Error()), 3)
	}
	for _, m := range s.group {
		if note := text.MemberNote(m); note != "" && s.err == nil {
			notes.Wrap(tone.Strong.Sprintf("%s: ", m.Name), tone.Warn.Of(note), 2)
		}
	}
	if line := text.MetadataCopy(s.group); line != "" && s.err == nil {
		notes.Wrap(tone.Span{}, tone.Plain.Of(line), 2)
	}
	c.Append(notes, 0)
	c.Add()
	c.Rule(tone.Dim, tone.Strong.Of("Safe mode"))
	s.drawSafeMode(c)
	c.Add()
	s.events.drawLatest(c, func(e *wire.Event) bool { return e.About() == wire.SubjectMembers })
}

func (s *haScreen) memberCells(m client.MemberReport) []draw.Line {
	cells := []draw.Line{plain(m.Name), plain(cmp.Or(m.Role, "-")), {memberState(m)}, {dash}, {dash}, {dash}, {dash}, plain(m.Address), orDash(m.Release)}
	if m.Answers() {
		lag := plain(text.Number(behind(s.group, m)))
		if m.Lagging {
			lag[0].Tone = tone.Warn
		}
		copy(cells[3:], []draw.Line{plain(fmt.Sprint(m.Term)), plain(text.Number(int64(m.Applied))), lag})
	}
	if m.CheckpointTime != 0 {
		cells[6] = plain(text.Age(s.asked.Sub(m.CheckpointTime.Std())) + " ago")
	}
	return cells
}

func (s *haScreen) drawSafeMode(c *draw.Canvas) {
	status := &s.snapshot.status
	switch {
	case !s.snapshot.known():
		c.Add(tone.Dim.Of(s.orUnknown("")))
	case len(status.SafeMode) == 0 && s.stale():
		c.Add(tone.Dim.Of("It was off when a NameNode last answered."))
	case len(status.SafeMode) == 0:
		c.Add(tone.Good.Of("OFF   "), tone.Plain.Of("Files can be changed."))
	}
	for _, reason := range status.SafeMode {
		c.Wrap(tone.Warn.Of("ON    "), tone.Plain.Of("The cluster is read-only: "+reason.Message+"."), 3)
		if blocks := status.Blocks; reason.Code == wire.SafeModeStartup && blocks.Total > 0 {
			share := 1 - float64(blocks.Missing)/float64(blocks.Total)
			c.Add(slices.Concat(draw.Line{indent}, c.Meter(tone.Accent, share, 40), draw.Line{tone.Plain.Sprintf(" %.1f%% reported", 100*share)})...)
		}
		if len(reason.Nodes) > 0 {
			c.Wrap(indent, tone.Plain.Of("Waiting for "+strings.Trim(fmt.Sprint(reason.Nodes), "[]")), 1)
		}
		if len(reason.Paths) > 0 {
			c.Wrap(indent, tone.Plain.Of("Waiting for "+strings.Join(reason.Paths, " ")), 1)
		}
		next(c, reason.Next, 3)
	}
}

// failover plans to make the selected member the active or, if it is that, the standby that is least behind.
func (s *haScreen) failover(ctx context.Context, selected wire.NodeName) (Plan, error) {
	group, err := s.dfs.Members(ctx)
	if err != nil {
		return Plan{}, err
	}
	active, serving := group.Active()
	target, found := group.Named(selected)
	if serving && selected == active.Name {
		found = false
		for _, m := range group {
			if m.State == wire.MemberStandby && m.Unfit == "" && (!found || m.Applied > target.Applied) {
				target, found = m, true
			}
		}
	}
	switch {
	case group.Spare() < 0:
		return Plan{}, wire.Unavailable.Errorf("%s", text.GroupVerdict(group))
	case !found:
		return Plan{}, wire.Busy.Errorf("No standby is fit to take over from %s. `dfsctl ha add` adds a NameNode.", selected)
	case target.State != wire.MemberStandby:
		return Plan{}, wire.Busy.Errorf("%s cannot take over: it is %s, not a standby NameNode.", target.Name, target.State)
	}
	request := wire.FailoverRequest{To: target.Name, From: active.Name}
	plan := Plan{
		Question: fmt.Sprintf("Fail over from %s to %s?", active.Name, target.Name),
		Effects: []string{fmt.Sprintf("%s is %s behind, and catches up first. Clients pause for a moment, and lose nothing.",
			target.Name, text.Count(behind(group, target), "edit"))},
		Command: []string{"ha", "failover", "--to", string(target.Name)}, Word: confirmWord(string(target.Name), "failover"),
		Do: func(ctx context.Context) (string, error) {
			_, now, err := s.dfs.Failover(ctx, request)
			return string(now) + " is active.", err
		},
	}
	if serving {
		plan.Command = append(plan.Command, "--from", string(active.Name))
	} else {
		plan.Question = fmt.Sprintf("Make %s the active?", target.Name)
		plan.Warnings = append(plan.Warnings, "No NameNode is active. The members elect one by themselves, which then hands over.")
	}
	if target.Unfit != "" {
		plan.Warnings = append(plan.Warnings, fmt.Sprintf("%s is refused while it is unfit: %s.", target.Name, target.Unfit))
	}
	return plan, nil
}

func (s *haScreen) enterSafeMode(context.Context) (Plan, error) {
	return Plan{
		Question: "Make the cluster read-only?",
		Effects:  []string{"Every write, rename and delete waits or fails until safe mode is left, also after a restart or failover. Reads go on."},
		Command:  []string{"safemode", "enter"},
		Do: func(ctx context.Context) (string, error) {
			_, err := s.dfs.EnterSafeMode(ctx)
			if isUnconfirmed(err) { // the order itself was taken
				err = nil
			}
			return "Safe mode is on.", err
		},
	}, nil
}

func (s *haScreen) leaveSafeMode(ctx context.Context) (Plan, error) {
	status, err := s.dfs.Status(ctx)
	if err == nil && len(status.SafeMode) == 0 {
		err = wire.Stale.Errorf("Safe mode is off already.")
	}
	plan := Plan{
		Question: "Leave safe mode?", Effects: []string{"Clients can change files again. Leaving deletes nothing."},
		Command: []string{"safemode", "leave"}, Word: confirmWord(s.Name, "leave"),
	}
	for _, reason := range client.NeedForce(status.SafeMode) {
		plan.Warnings = append(plan.Warnings, "This forces the NameNode out, although "+reason.Message+".")
	}
	plan.Do = func(ctx context.Context) (string, error) {
		switch remaining, err := s.dfs.LeaveSafeMode(ctx, status.SafeMode); {
		case isUnconfirmed(err):
			return "", wire.NoAnswer.Errorf("%v", err)
		case err != nil:
			return "", err
		case len(remaining) > 0:
			return "", wire.SafeMode.Errorf("safe mode is still on: %s", remaining[0].Message)
		}
		return "Safe mode is off.", nil
	}
	return plan, err
}

func isUnconfirmed(err error) bool {
	_, is := errors.AsType[*client.UnconfirmedError](err)
	return is
}
