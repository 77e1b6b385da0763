package namenode

import (
	"bytes"
	"log/slog"
	"slices"
	"syscall"
	"testing"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

func openEvents(fs disk.FS) (*eventLog, *eventFile) {
	events := newEventLog(slog.New(slog.DiscardHandler))
	return events, loadEvents(fs, "/", events)
}

func allOf(l *eventLog) []wire.Event {
	events, _, _ := l.since(0)
	return events
}

func save(t *testing.T, f *eventFile) {
	t.Helper()
	if _, err := f.save(); err != nil {
		t.Fatal(err)
	}
}

func TestSavedEventsAreBoundedAndOutlastAPowerCut(t *testing.T) {
	fs := disk.NewFake()
	events, file := openEvents(fs)
	for i := range 3 * keptEvents {
		if events.record(wire.SeverityOK, wire.CodeBalancer, "ann", "event %d", i); i%3000 == 2999 {
			save(t, file)
			if data, _ := disk.ReadFile(fs, file.path); bytes.Count(data, []byte("\n")) > 2*keptEvents {
				t.Fatalf("after %d events the file is over its bound", i)
			}
		}
	}
	loaded, _ := openEvents(fs.PowerCut(nil))
	if got := allOf(loaded); len(got) != keptEvents || !slices.Equal(got, allOf(events)) {
		t.Errorf("%d events were loaded, which are not the newest", len(got))
	}
}

func TestEventsGoOnAfterATornLineAndAFullDisk(t *testing.T) {
	fs := disk.NewFake()
	events, file := openEvents(fs)
	events.notify(wire.SeverityOK, wire.CodeBalancer, "first")
	save(t, file)
	if err := file.append([]byte(`{"id":17,"ti`)); err != nil {
		t.Fatal(err)
	}
	events, file = openEvents(fs)
	events.notify(wire.SeverityOK, wire.CodeBalancer, "second")
	fs.SetHook(func(disk.Op, string) error { return syscall.ENOSPC })
	if _, err := file.save(); err == nil {
		t.Fatal("a full disk took the events")
	}
	fs.SetHook(nil)
	save(t, file)
	if loaded, _ := openEvents(fs); len(allOf(loaded)) != 2 {
		t.Errorf("the events are %v", allOf(loaded))
	}
}

func TestMergedEventsAreInOrderAndListedOnce(t *testing.T) {
	events, _ := openEvents(disk.NewFake())
	a, b, twin := wire.Event{ID: 1}, wire.Event{ID: 2}, wire.Event{ID: 2, Code: wire.CodeFailover}
	events.merge([]wire.Event{b, twin})
	events.merge([]wire.Event{a, b, twin})
	if got := events.after(0); !slices.Equal(got, []wire.Event{a, b, twin}) {
		t.Errorf("the events are %v", got)
	}
	if news, _, _ := events.since(2); !slices.Equal(news, []wire.Event{a}) {
		t.Errorf("the news are %v", news)
	}
}
