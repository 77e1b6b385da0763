package transfer

import (
	"context"
	"io"

	"golang.org/x/time/rate"

	"dfsctl/wire"
)

// Bandwidth is a limit that all the files of a transfer share. The zero value is none.
type Bandwidth struct{ limiter *rate.Limiter }

// NewBandwidth returns a limit of so many bytes a second, or none for 0.
func NewBandwidth(bytesPerSecond int64) Bandwidth {
	if bytesPerSecond == 0 {
		return Bandwidth{}
	}
	burst := min(max(bytesPerSecond/10, 1), wire.MaxPacketBytes)
	return Bandwidth{rate.NewLimiter(rate.Limit(bytesPerSecond), int(burst))}
}

// Limit returns source, slowed to the limit.
func (b Bandwidth) Limit(ctx context.Context, source io.Reader) io.Reader {
	if b.limiter == nil {
		return source
	}
	return limitedReader{ctx, source, b.limiter}
}

type limitedReader struct {
	ctx     context.Context
	source  io.Reader
	limiter *rate.Limiter
}

func (r limitedReader) Read(p []byte) (int, error) {
	n, err := r.source.Read(p[:min(len(p), r.limiter.Burst())])
	if err := r.limiter.WaitN(r.ctx, n); err != nil {
		return 0, err
	}
	return n, err
}
