package erasure

import (
	"context"
	"errors"
	"fmt"
	"time"

	"dfsctl/wire"
)

// Fetch returns one shard of a stripe, verified. It ends soon after ctx does.
type Fetch func(ctx context.Context, index int) (*wire.Buffer, error)

// Gather fetches enough shards to rebuild any other, several at once. It asks for them in the order given, which names
// no index twice, and asks for one more whenever one fails or, unless patience is 0, none has come for that long.
// If too few come, it fails as Corrupt where any was damaged, so that a shorter range may do, and otherwise as Unavailable.
func Gather(ctx context.Context, c wire.Coding, order []int, patience time.Duration, fetch Fetch) (Stripe, error) {
	type answer struct {
		index int
		shard *wire.Buffer
		err   error
	}
	answers, pending := make(chan answer, len(order)), 0
	fetching, cancel := context.WithCancel(ctx)
	defer func() {
		for cancel(); pending > 0; pending-- {
			(<-answers).shard.Release()
		}
	}()
	askNext := func() {
		if len(order) > 0 {
			index := order[0]
			order, pending = order[1:], pending+1
			go func() {
				shard, err := fetch(fetching, index)
				answers <- answer{index, shard, err}
			}()
		}
	}
	for range c.Code.Data {
		askNext()
	}
	stripe, have, kind, reasons := NewStripe(c.Code), 0, wire.Unavailable, ""
	for have < c.Code.Data && pending > 0 {
		var overdue <-chan time.Time
		if patience > 0 && len(order) > 0 {
			overdue = time.After(patience)
		}
		select {
		case <-overdue:
			askNext()
		case a := <-answers:
			if pending--; a.err == nil {
				stripe[a.index] = a.shard
				have++
				continue
			}
			if errors.Is(a.err, wire.Corrupt) {
				kind = wire.Corrupt
			}
			if reasons += fmt.Sprintf("; fragment %d: %v", a.index, a.err); ctx.Err() == nil {
				askNext()
			}
		}
	}
	if have == c.Code.Data {
		return stripe, nil
	}
	stripe.Release()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return nil, kind.Errorf("%v needs %d of its %d fragments, and %d could be read%s", c.Block.ID, c.Code.Data, c.Code.Fragments(), have, reasons)
}
