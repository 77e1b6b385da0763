package storagerules

import (
	"testing"

	"dfsctl/wire"
)

func TestGoingBackToCopiesAsksIfItTakesMostOfTheFreeSpace(t *testing.T) {
	coded, files := wire.Storage{Code: wire.ErasureCode{Data: 6, Parity: 3}}, wire.StorageSurvey{Saved: 60}
	for free, asks := range map[int64]bool{0: true, 100: true, 200: false} {
		if cost := growth("/d", coded, wire.Storage{}, files, free); (cost != "") != asks {
			t.Errorf("with %d bytes free, the cost is %q", free, cost)
		}
	}
}
