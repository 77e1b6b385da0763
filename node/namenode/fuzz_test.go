package namenode

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"slices"
	"testing"
	"time"
	"unicode/utf8"

	"dfsctl/node/disk"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// FuzzLogs reads any bytes as the file of events, and as what a crash has left of a line of the audit log.
// The line after that, with any user and path, must be one line of JSON that a search for them finds.
func FuzzLogs(f *testing.F) {
	f.Add([]byte(`{"id":2,"time":"2030-01-01T00:00:00Z","code":"A"}`+"\n"+`{"id":1,"time":"2030-01-01T00:00:00+01:00"}`+"\n{"), "ann", "/a")
	f.Add([]byte(`{"time":"2030-01-01T00:00:00Z","user":"bob","paths":["/`), `a["user":`, "/\xff\"\n/.snapshot/s")
	f.Fuzz(func(t *testing.T, data []byte, user, path string) {
		load := func(data []byte) []wire.Event {
			fake, events := disk.NewFake(), newEventLog(slog.New(slog.DiscardHandler))
			if err := disk.WriteFile(fake, "/"+eventFileName, data); err != nil {
				t.Fatal(err)
			}
			loadEvents(fake, "/", events)
			return events.events
		}
		events := load(data)
		if !slices.IsSortedFunc(events, func(a, b wire.Event) int { return byEventID(a, b.ID) }) {
			t.Fatalf("the events are out of order: %v", events)
		}
		for _, e := range load(encodeEvents(events)) {
			if !slices.Contains(events, e) {
				t.Fatalf("%+v was not among %+v", e, events)
			}
		}

		now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
		caller := &rpc.Call{Caller: &rpc.Caller{Identity: wire.Identity{Name: user}}}
		line := appendAuditLine(nil, now, caller, "stat", &wire.PathRequest{Path: path}, nil)
		if !json.Valid(line) || !utf8.Valid(line) || bytes.IndexFunc(line, func(r rune) bool { return r < ' ' }) != len(line)-1 {
			t.Fatalf("%q is not one line of JSON", line)
		}
		filter := newAuditFilter(wire.AuditQuery{User: user, Path: path, Since: wire.TimeOf(now)})
		filter.match(append(slices.Clone(data), '\n'))
		if found := filter.match(slices.Concat(data, line)); !bytes.Equal(found, line) {
			t.Fatalf("a search for %q finds %q", line, found)
		}
	})
}
