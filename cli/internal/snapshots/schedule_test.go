package snapshots

import (
	"strings"
	"testing"
	"time"

	"dfsctl/wire"
)

func TestOnlySettingsThatCostSnapshotsAsk(t *testing.T) {
	const day = 24 * time.Hour
	now := time.Now()
	taken := []wire.Time{wire.TimeOf(now.Add(-2 * day)), wire.TimeOf(now.Add(-day)), wire.TimeOf(now)}
	s := &scheduled{schedule: wire.Schedule{Every: day, Keep: 30}}
	for _, c := range []struct {
		every time.Duration
		keep  int64
		want  string
	}{
		{day, 30, ""},
		{7 * day, 31, ""},
		{time.Hour, 30 * 24, ""},
		{day, 29, "keep only 29"},
		{day, 1, "destroy the oldest 2"},
		{time.Minute, 30, "within 30m"},
	} {
		if got := s.loss(c.every, c.keep, taken, now); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("every %v and keep %d would %q, want %q", c.every, c.keep, got, c.want)
		}
	}
}
