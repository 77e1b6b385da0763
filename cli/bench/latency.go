package bench

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"
)

func (r round) latency(ctx context.Context) error {
	if err := r.measureEach("write", r.put(ctx, noise(smallSize))); err != nil {
		return err
	}
	return r.measureEach("read", func(i int) error {
		in, err := r.cluster.Open(ctx, r.file(i))
		if err != nil {
			return err
		}
		defer in.Close()
		_, err = in.WriteTo(io.Discard)
		return err
	})
}

// measureEach takes the steps one at a time, and prints their mean, their 99th percentile and the longest.
func (r round) measureEach(name string, step func(i int) error) error {
	var took []float64
	var total float64
	for i := range r.size {
		start := time.Now()
		if err := step(i); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		took = append(took, 1000*time.Since(start).Seconds())
		total += took[i]
	}
	slices.Sort(took)
	r.print(name+"-mean", total/float64(r.size), 2, "ms")
	r.print(name+"-p99", took[(r.size*99+99)/100-1], 2, "ms")
	r.print(name+"-max", took[r.size-1], 2, "ms")
	return nil
}
