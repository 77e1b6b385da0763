// Package sweep draws the file sizes of `dfsctl bench sizes`. The benchmark of the peers draws the same ones.
package sweep

import (
	"fmt"
	"io"
	"math/rand/v2"
)

const (
	smallest = 1 << 10
	largest  = 256 << 20
	// filesPerThread bounds a step of small files, which would take long to reach its bytes.
	filesPerThread = 250
	fewestFiles    = 2
)

// Step is the files whose sizes lie between one power of two and the next.
type Step struct {
	// Name has the threads and the lower bound in KiB, as in 16t-64k.
	Name  string
	Sizes []int64
	MiB   float64
}

// Steps returns those from 1 KiB to 256 MiB, each of about so many MiB.
func Steps(mib, threads int) (steps []Step) {
	for least := int64(smallest); least < largest; least *= 2 {
		step, random := Step{Name: fmt.Sprintf("%dt-%dk", threads, least>>10)}, rand.New(rand.NewPCG(uint64(least), 0))
		for len(step.Sizes) < fewestFiles || step.MiB < float64(mib) && len(step.Sizes) < filesPerThread*threads {
			size := least + random.Int64N(least)
			step.Sizes, step.MiB = append(step.Sizes, size), step.MiB+float64(size)/(1<<20)
		}
		steps = append(steps, step)
	}
	return steps
}

// Content returns size bytes, which repeat the noise.
func Content(noise []byte, size int64) io.Reader { return io.LimitReader(&ring{noise: noise}, size) }

type ring struct {
	noise []byte
	at    int
}

func (r *ring) Read(p []byte) (int, error) {
	n := copy(p, r.noise[r.at:])
	r.at = (r.at + n) % len(r.noise)
	return n, nil
}
