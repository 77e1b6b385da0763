package namenode

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"dfsctl/wire"
)

const (
	keptEvents = 10_000
	eventPage  = 1000
)

// eventLog holds the newest events: this NameNode's own, those from before its start, and those of the others.
type eventLog struct {
	log *slog.Logger
	// This NameNode is the one that tells of the DataNodes while it is leading, or is alone in its group.
	leading atomic.Bool
	alone   func() bool // nil until the journal is open

	mu     sync.Mutex
	events []wire.Event // in order of their IDs
	// arrivals are the last events in the order in which they came, and arrived counts all that ever did.
	arrivals []wire.Event
	arrived  int
	grown    chan struct{} // closed and replaced at each arrival
}

func newEventLog(log *slog.Logger) *eventLog { return &eventLog{log: log, grown: make(chan struct{})} }

func byEventID(e wire.Event, id wire.EventID) int { return cmp.Compare(e.ID, id) }

func (l *eventLog) add(event wire.Event, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// IDs follow the clock, so that a follower keeps its place when the NameNode changes.
	event.ID, event.Time = wire.EventID(now.UnixMicro()), wire.TimeOf(now)
	if n := len(l.events); n > 0 {
		event.ID = max(event.ID, l.events[n-1].ID+1)
	}
	l.insert(event)
}

// merge adds those of the events that are news.
func (l *eventLog) merge(events []wire.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, event := range events {
		l.insert(event)
	}
}

func (l *eventLog) insert(event wire.Event) {
	i, _ := slices.BinarySearchFunc(l.events, event.ID, byEventID)
	for ; i < len(l.events) && l.events[i].ID == event.ID; i++ { // two NameNodes may have drawn one ID
		if l.events[i].Time == event.Time && l.events[i].Code == event.Code {
			return
		}
	}
	if i == 0 && len(l.events) == keptEvents {
		return
	}
	l.events, l.arrivals, l.arrived = newest(slices.Insert(l.events, i, event)), newest(append(l.arrivals, event)), l.arrived+1
	close(l.grown)
	l.grown = make(chan struct{})
}

func newest(events []wire.Event) []wire.Event { return events[max(len(events)-keptEvents, 0):] }

// since returns the events that arrived after a count of them, or all that are kept if those are fewer.
// It also returns the count by now, and a channel that is closed when that rises.
func (l *eventLog) since(count int) (events []wire.Event, arrived int, grown <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if events = l.events; l.arrived-count < len(l.arrivals) {
		events = l.arrivals[len(l.arrivals)-(l.arrived-count):]
	}
	return slices.Clone(events), l.arrived, l.grown
}

func (l *eventLog) after(id wire.EventID) []wire.Event {
	l.mu.Lock()
	defer l.mu.Unlock()
	first, _ := slices.BinarySearchFunc(l.events, id+1, byEventID)
	return slices.Clone(l.events[first:min(first+eventPage, len(l.events))])
}

var logLevels = map[wire.Severity]slog.Level{wire.SeverityWarn: slog.LevelWarn, wire.SeverityCrit: slog.LevelError}

// record adds an event, and logs it.
func (l *eventLog) record(severity wire.Severity, code wire.Code, user, format string, args ...any) {
	event := wire.Event{Severity: severity, Code: code, Subject: code.Subject(), User: user, Message: fmt.Sprintf("%.2000s", fmt.Sprintf(format, args...))}
	l.add(event, time.Now())
	attributes := []slog.Attr{slog.String("event", string(code))}
	if user != "" {
		attributes = append(attributes, slog.String("user", user))
	}
	l.log.LogAttrs(context.Background(), logLevels[severity], event.Message, attributes...)
}

// notify is record for the journal.
func (l *eventLog) notify(severity wire.Severity, code wire.Code, message string) {
	l.record(severity, code, "", "%s", message)
}

// notifyUnlessStandby is notify for what every NameNode sees, and would otherwise be listed once for each.
func (l *eventLog) notifyUnlessStandby(severity wire.Severity, code wire.Code, message string) {
	if !l.leading.Load() && (l.alone == nil || !l.alone()) {
		l.log.Log(context.Background(), logLevels[severity], message, "event", string(code))
		return
	}
	l.notify(severity, code, message)
}
