package client

import "context"

// callsInFlight is how many calls overlap keeps going. Concurrent changes share one sync of the log.
const callsInFlight = 64

// overlap runs call for many items at once, and hands each result to then, in order and on the caller's
// goroutine. It starts no more calls once ctx has ended, and then returns an error.
func overlap[Item, Result any](ctx context.Context, items []Item, call func(Item) Result, then func(Item, Result)) error {
	var pending []chan Result
	for done := 0; ; done++ {
		for next := done + len(pending); next < len(items) && len(pending) < callsInFlight && ctx.Err() == nil; next++ {
			result := make(chan Result, 1)
			pending = append(pending, result)
			go func() { result <- call(items[next]) }()
		}
		if len(pending) == 0 {
			break
		}
		then(items[done], <-pending[0])
		pending = pending[1:]
	}
	if ctx.Err() != nil {
		return interrupted(ctx)
	}
	return nil
}

// overlapAll is overlap for calls that must all succeed. It returns their results, or the first error.
func overlapAll[Item, Result any](ctx context.Context, items []Item, call func(context.Context, Item) (Result, error)) ([]Result, error) {
	type answer struct {
		result Result
		err    error
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var results []Result
	var first error
	err := overlap(ctx, items, func(item Item) (a answer) {
		a.result, a.err = call(ctx, item)
		return a
	}, func(_ Item, a answer) {
		if results = append(results, a.result); a.err != nil && first == nil {
			first = a.err
			stop()
		}
	})
	if first != nil {
		return nil, first
	}
	return results, err
}
