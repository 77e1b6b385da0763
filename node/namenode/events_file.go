package namenode

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"dfsctl/node/disk"
	"dfsctl/wire"
	"dfsctl/wire/wait"
)

// eventFileName lies beside the journal's folder, where release 0.1 does not look.
const eventFileName = "events.jsonl"

// storedEvent is one line of the file.
type storedEvent struct {
	ID       wire.EventID  `json:"id"`
	Time     time.Time     `json:"time"`
	Severity wire.Severity `json:"severity"`
	Code     wire.Code     `json:"code"`
	Message  string        `json:"message"`
	User     string        `json:"user,omitempty"`
	Subject  wire.Subject  `json:"subject"`
}

// eventFile keeps the events for the next start. It is written anew once it has twice as many as are kept.
type eventFile struct {
	disk   disk.FS
	path   string
	events *eventLog

	// saved counts the arrivals that the file has, and lines its lines. Without any, it is written anew.
	saved, lines int
}

// loadEvents passes over what it cannot read, such as a line that a crash tore: no start depends on events.
func loadEvents(fsys disk.FS, dir string, events *eventLog) *eventFile {
	f := &eventFile{disk: fsys, path: filepath.Join(dir, eventFileName), events: events}
	data, err := disk.ReadFile(fsys, f.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		events.log.Warn("cannot read the earlier events", "error", err)
	}
	var loaded []wire.Event
	for line := range bytes.Lines(data) {
		if e := new(storedEvent); json.Unmarshal(line, e) == nil && e.ID != 0 {
			loaded = append(loaded, wire.Event{ID: e.ID, Time: wire.TimeOf(e.Time), Severity: e.Severity, Code: e.Code, Message: e.Message, User: e.User, Subject: e.Subject})
		}
	}
	events.merge(loaded)
	return f
}

// keep saves events as they arrive, and a last time when ctx has ended.
func (f *eventFile) keep(ctx context.Context) {
	for failing := false; ; {
		ended := ctx.Err() != nil
		grown, err := f.save()
		if err != nil && !failing {
			f.events.log.Warn("cannot save the events, so a restart would lose the newest", "error", err)
		}
		if failing = err != nil; ended {
			return
		}
		if failing {
			wait.Sleep(ctx, 5*time.Second)
			continue
		}
		wait.Sleep(ctx, tickInterval) // so that a burst shares a sync
		select {
		case <-grown:
		case <-ctx.Done():
		}
	}
}

func (f *eventFile) save() (grown <-chan struct{}, err error) {
	events, arrived, grown := f.events.since(f.saved)
	switch {
	case len(events) == 0:
	case f.lines == 0 || f.lines+len(events) > 2*keptEvents:
		events, arrived, grown = f.events.since(0)
		f.lines, err = 0, disk.WriteFile(f.disk, f.path, encodeEvents(events))
	default:
		err = f.append(encodeEvents(events))
	}
	if f.saved, f.lines = arrived, f.lines+len(events); err != nil {
		f.saved, f.lines = 0, 0
	}
	return grown, err
}

func (f *eventFile) append(lines []byte) error {
	file, err := f.disk.OpenFile(f.path, os.O_RDWR)
	if err != nil {
		return err
	}
	defer file.Close()
	end, err := file.Size()
	if err != nil {
		return err
	}
	if _, err := file.WriteAt(lines, end); err != nil {
		return err
	}
	return file.Sync()
}

func encodeEvents(events []wire.Event) []byte {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	for _, e := range events {
		_ = encoder.Encode(storedEvent{e.ID, e.Time.Std(), e.Severity, e.Code, e.Message, e.User, e.Subject}) // only a year beyond 9999 fails
	}
	return lines.Bytes()
}
