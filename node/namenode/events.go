package namenode

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"dfsctl/wire"
)

const (
	keptEvents = 10_000
	eventPage  = 1000
)

// eventLog holds the newest events in memory. The NameNode's own log has them all.
type eventLog struct {
	log    *slog.Logger
	mu     sync.Mutex
	events []wire.Event
}

func (l *eventLog) add(event wire.Event, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// IDs follow the clock, so that a follower keeps its place when the NameNode changes.
	event.ID, event.Time = wire.EventID(now.UnixMicro()), wire.TimeOf(now)
	if n := len(l.events); n > 0 {
		event.ID = max(event.ID, l.events[n-1].ID+1)
	}
	l.events = append(l.events[max(len(l.events)+1-keptEvents, 0):], event)
}

func (l *eventLog) after(id wire.EventID) []wire.Event {
	l.mu.Lock()
	defer l.mu.Unlock()
	first, _ := slices.BinarySearchFunc(l.events, id+1, func(e wire.Event, id wire.EventID) int { return cmp.Compare(e.ID, id) })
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

// notify is record for the journal and the replica map.
func (l *eventLog) notify(severity wire.Severity, code wire.Code, message string) {
	l.record(severity, code, "", "%s", message)
}
