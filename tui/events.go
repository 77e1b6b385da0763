package tui

import (
	"slices"
	"strconv"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"dfsctl/tui/draw"
	"dfsctl/tui/text"
	"dfsctl/tui/tone"
	"dfsctl/wire"
)

const keptEvents = 5000

// eventsScreen follows the newest event for as long as the cursor is on it.
type eventsScreen struct {
	*app
	events eventList
}

type eventList struct{ list[*wire.Event] }

func (l *eventList) following() bool { return l.gone || l.at >= len(l.rows)-1 }
func (l *eventList) toNewest()       { l.choose(len(l.rows)) }
func (l *eventList) rest()           {}

func (l *eventList) filterBy(text string) {
	l.list.filterBy(text)
	l.toNewest()
}

func newEvents(a *app) *eventsScreen {
	return &eventsScreen{a, eventList{list[*wire.Event]{
		id: func(e *wire.Event) string { return strconv.FormatUint(uint64(e.ID), 10) },
		words: func(e *wire.Event) string {
			return string(e.Severity) + " " + string(e.Code) + " " + e.Message + " " + e.User
		},
	}}}
}

func (s *eventsScreen) lastID() wire.EventID {
	if len(s.events.all) == 0 {
		return 0
	}
	return s.events.all[len(s.events.all)-1].ID
}

func (s *eventsScreen) add(events []wire.Event) {
	if len(events) == 0 {
		return
	}
	following, all := s.events.following(), slices.Concat(s.events.all, pointers(events))
	if s.events.set(last(all, keptEvents)); following || s.events.gone {
		s.events.toNewest()
	}
}

func (s *eventsScreen) list() cursor      { return &s.events }
func (s *eventsScreen) command() []string { return []string{"events", "--follow"} }
func (s *eventsScreen) follow() tea.Cmd   { return nil }

func (s *eventsScreen) keys() []binding {
	if s.events.following() {
		return nil
	}
	return []binding{on("End", "follow", just(s.events.toNewest))}
}

func eventTime(e *wire.Event) tone.Span { return tone.Dim.Of(e.Time.Std().Format(time.TimeOnly)) }

func eventText(e *wire.Event) tone.Span {
	message := tone.Plain.Of(e.Message)
	if e.User != "" {
		message.Text += " (by " + e.User + ")"
	}
	if e.Severity != wire.SeverityOK {
		message.Tone = severityWord(e.Severity).Tone
	}
	return message
}

func (s *eventsScreen) draw(c *draw.Canvas) {
	const pane = 4
	mode, empty := tone.Dim.Of(", following"), "Nothing has happened yet."
	if !s.events.following() {
		mode = tone.Warn.Of(", not following")
	}
	if s.snapshot.eventsDenied {
		empty = "Only administrators may see the events."
	}
	var summary draw.Line
	if count := len(s.events.all); count > 0 {
		summary = draw.Line{tone.Plain.Of(text.Count(count, "event")), mode}
	}
	s.events.draw(c, table[*wire.Event]{
		summary: summary, empty: s.orUnknown(empty),
		columns: []draw.Column{{Title: "TIME"}, {}, {Title: "CODE", From: wide}, {Title: "WHAT HAPPENED", Yields: true}},
		cells: func(e *wire.Event) []draw.Line {
			return []draw.Line{{eventTime(e)}, {severityWord(e.Severity)}, plain(e.Code), {eventText(e)}}
		},
	}, pane)
	c.Leave(pane)
	if e, ok := s.events.current(); ok {
		c.Rule(tone.Dim, tone.Strong.Of(string(e.Code)), tone.Dim.Of("  "+e.Time.Std().Format(time.DateTime)))
		c.Wrap(tone.Span{}, tone.Plain.Of(eventText(e).Text), c.Free())
	}
}

// drawLatest fills what another screen has left with the newest events that it wants.
func (s *eventsScreen) drawLatest(c *draw.Canvas, wanted func(*wire.Event) bool) {
	part := c.Part(c.Free() - 1)
	for _, event := range slices.Backward(s.events.all) {
		if part.Free() > 0 && wanted(event) {
			part.Add(eventTime(event), tone.Plain.Of("  "), eventText(event))
		}
	}
	if part.Used() > 0 {
		c.Rule(tone.Dim, tone.Dim.Of("Latest events"))
		c.Append(part, 0)
	}
}
