package blockstore

import (
	"log/slog"
	"strings"
	"testing"

	"dfsctl/wire"
)

func TestAMissingMetaFileIsAnErrorOnlyOnceFinished(t *testing.T) {
	for _, finished := range []bool{false, true} {
		bubble(t, 1, func(t *testing.T, r *rig) {
			w := r.begin(1, large)
			if finished {
				must(t, w.Finish())
			}
			meta := r.metaOf(1)
			must(t, r.Close())
			w.Close()
			must(t, r.fake.Remove(meta))
			var log strings.Builder
			r.config.Log = slog.New(slog.NewTextHandler(&log, nil))
			r.open()
			r.wantState(1, wire.ReplicaCorrupt)
			if strings.Contains(log.String(), "level=ERROR") != finished {
				t.Errorf("finished = %v, and it logged %q", finished, log.String())
			}
		})
	}
}
