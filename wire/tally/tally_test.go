package tally

import (
	"testing"

	"dfsctl/wire"
)

func TestAMillionSourcesKeepTheTotalTheHeavyAndTheShareOfEachSet(t *testing.T) {
	const rows, sources = 1024, 1_000_000
	table, call := New(rows), wire.Work{Calls: 1}
	for i := range sources {
		user := "most"
		if i%4 == 0 {
			user = "quarter"
		}
		if table.Add(wire.Source{User: user, Block: wire.BlockID(i)}, call); i > sources/2 && i%5 == 0 {
			table.Add(wire.Source{User: "latecomer"}, call)
		}
	}
	calls, total := map[string]int64{}, int64(0)
	for _, row := range table.Rows() {
		calls[row.User] += row.Calls
		total += row.Calls
	}
	const late = sources/10 - 1
	if len(table.Rows()) != rows || len(table.index) != rows || total != sources+late {
		t.Errorf("%d rows, with %d in the index, have %d calls", len(table.Rows()), len(table.index), total)
	}
	for user, want := range map[string]int64{"latecomer": late, "quarter": sources / 4} {
		if got := calls[user]; got < want*7/10 || got > want*13/10 {
			t.Errorf("%s has %d calls of %d", user, got, want)
		}
	}
}
