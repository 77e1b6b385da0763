package workload

import (
	"strings"
	"testing"

	"dfsctl/wire"
)

func TestHistories(t *testing.T) {
	const a, b, s1 = name(0), name(1), view(1)
	bytes := newPool(1)
	x, y, z := piece{0, 100}, piece{1000, 100}, piece{2000, 10}
	closed := func(size int64) sight { return sight{exists: true, size: size, replication: 3} }
	open := func(size int64) sight { return sight{exists: true, open: true, size: size, replication: 3} }
	failing := func(kind wire.Kind, c call) call { c.err = kind; return c }
	lists := func(v view, seen ...sight) call {
		c := call{verb: list, view: v}
		copy(c.seen[:], seen)
		return c
	}
	reads := func(v view, pieces ...piece) call {
		c := call{verb: read, view: v}
		for _, p := range pieces {
			_, _ = c.got.Write(bytes.of(p))
		}
		c.seen[a] = closed(c.got.length)
		return c
	}
	guestLists := func(v view) call { return call{verb: list, view: v, guest: true} }
	sums := func(bytes int64) call {
		return call{verb: summarize, sum: wire.Summary{Directories: 1, Files: 1, Bytes: bytes}}
	}
	var (
		none     sight
		putX     = call{verb: put, piece: x, replication: 3}
		replaceY = call{verb: put, piece: y, replication: 3, overwrite: true}
		createX  = call{verb: create, piece: x, replication: 3}
		sync40   = call{verb: synced, size: 40}
		deleteA  = call{verb: remove}
		moveA    = call{verb: rename, other: b}
		freeze   = call{verb: snapshot, view: s1}
	)
	// After each history, the call in good is possible and the one in bad is not.
	for title, test := range map[string]struct {
		history   []call
		good, bad call
	}{
		"a change made twice":        {nil, call{verb: mkdir}, failing(wire.Exists, call{verb: mkdir})},
		"a rename made twice":        {[]call{putX}, moveA, failing(wire.NotFound, moveA)},
		"two exclusive creates":      {[]call{putX}, failing(wire.Exists, putX), putX},
		"a stale listing":            {[]call{putX, moveA}, lists(live, none, closed(100)), lists(live, closed(100))},
		"a lost file":                {[]call{putX}, reads(live, x), failing(wire.NotFound, call{verb: read})},
		"a deleted file returns":     {[]call{putX, deleteA}, lists(live), lists(live, closed(100))},
		"overwritten bytes":          {[]call{putX, replaceY}, reads(live, y), reads(live, x)},
		"one wrong byte":             {[]call{putX}, reads(live, x), reads(live, piece{0, 99}, piece{100, 1})},
		"a lost setrep":              {[]call{putX, {verb: setReplication, replication: 2}}, lists(live, sight{exists: true, size: 100, replication: 2}), lists(live, closed(100))},
		"a refusal with an effect":   {[]call{failing(wire.Unavailable, putX)}, lists(live), lists(live, closed(100))},
		"doubt, and no effect":       {[]call{failing(wire.NoAnswer, putX)}, lists(live), lists(live, closed(99))},
		"doubt, and a late effect":   {[]call{failing(wire.NoAnswer, putX), lists(live)}, reads(live, x), reads(live, y)},
		"doubt, and an effect twice": {[]call{failing(wire.NoAnswer, putX), deleteA}, lists(live), lists(live, closed(100))},
		"synced bytes are lost":      {[]call{createX, sync40}, reads(live, piece{0, 40}), reads(live, piece{0, 39})},
		"more than was written":      {[]call{createX, sync40}, reads(live, x), reads(live, piece{0, 101})},
		"an open file shrinks":       {[]call{createX, lists(live, open(60))}, lists(live, open(70)), lists(live, open(50))},
		"a closed file grows":        {[]call{createX, lists(live, closed(60))}, lists(live, closed(60)), lists(live, closed(70))},
		"a sync after the close":     {[]call{createX, lists(live, closed(30))}, failing(wire.LeaseLost, sync40), sync40},
		"an abandoned tail returns": {
			[]call{createX, sync40, {verb: reopen, size: 40, piece: z}, {verb: synced, size: 50}},
			reads(live, piece{0, 40}, z), reads(live, piece{0, 50}),
		},
		"a lost truncate": {[]call{putX, {verb: truncate, size: 7}}, reads(live, piece{0, 7}), reads(live, x)},
		"a concat in the wrong order": {
			[]call{putX, {verb: put, name: b, piece: y, replication: 3}, {verb: concat, other: b}},
			reads(live, x, y), reads(live, y, x),
		},
		"a page misses a file":              {[]call{putX}, call{verb: listed, name: b}, call{verb: listed}},
		"a write beyond the quota of space": {[]call{{verb: limit, quota: wire.Quota{Space: 299}}}, failing(wire.OverQuota, putX), putX},
		"a refusal without a quota":         {nil, putX, failing(wire.OverQuota, putX)},
		"a whole append is half taken back": {
			[]call{putX, {verb: reopen, size: 100, piece: y, whole: true}, lists(live, open(160))},
			lists(live, closed(100)), lists(live, closed(130)),
		},
		"the trash loses a file": {[]call{putX, {verb: remove, kept: true}}, call{verb: restore}, failing(wire.NotFound, call{verb: restore})},
		"a restore of the cut file": {
			[]call{putX, {verb: truncate, size: 7, kept: true}, deleteA, {verb: restore}},
			reads(live, x), reads(live, piece{0, 7}),
		},
		"a lost ACL":                   {[]call{{verb: bar}}, failing(wire.Denied, guestLists(live)), guestLists(live)},
		"a snapshot opens up":          {[]call{{verb: bar}, freeze, {verb: admit}}, failing(wire.Denied, guestLists(s1)), guestLists(s1)},
		"a quota is exceeded":          {[]call{{verb: limit, quota: wire.Quota{Names: 1}}}, failing(wire.OverQuota, putX), putX},
		"totals drift":                 {[]call{putX, replaceY}, sums(100), sums(200)},
		"a snapshot follows its file":  {[]call{putX, freeze, replaceY}, reads(s1, x), reads(s1, y)},
		"a snapshot loses a file":      {[]call{putX, freeze, deleteA}, lists(s1, closed(100)), lists(s1)},
		"a snapshot's open file grows": {[]call{createX, freeze, lists(s1, open(0)), sync40}, lists(s1, open(0)), lists(s1, open(40))},
		"a deleted snapshot returns":   {[]call{freeze, {verb: dropSnapshot, view: s1}}, failing(wire.NotFound, lists(s1)), lists(s1)},
	} {
		t.Run(title, func(t *testing.T) {
			if err := inTurn(append(test.history, test.good)...).check(bytes); err != nil {
				t.Errorf("a good history fails: %v", err)
			}
			in := inTurn(append(test.history, test.bad)...)
			err := in.check(bytes)
			if last := in.calls[len(in.calls)-1]; err == nil {
				t.Errorf("a bad history passes:\n%s", in.history())
			} else if !strings.Contains(err.Error(), "nothing explains\n"+last.String()) || !strings.Contains(err.Error(), in.history()) {
				t.Errorf("the error does not show the last call and the history: %v", err)
			}
		})
	}
}

func TestCallsThatOverlapMayTakeEitherOrder(t *testing.T) {
	in := inTurn(call{verb: mkdir}, call{verb: list})
	if in.check(nil) == nil {
		t.Error("a listing may miss an earlier mkdir")
	}
	in.calls[0].end = in.calls[1].start + 1
	if err := in.check(nil); err != nil {
		t.Error(err)
	}
}

// inTurn is an arena in which each call ended before the next began.
func inTurn(calls ...call) *arena {
	in := &arena{dir: "/test"}
	for i, c := range calls {
		c.start, c.end = int64(10*i), int64(10*i+5)
		in.record(&c)
	}
	return in
}
