package client

import (
	"context"
	"iter"
)

const (
	// filesAhead files of up to wholeAhead bytes are fetched before their turn.
	filesAhead = 32
	wholeAhead = 256 << 10
)

// OpenEach yields a reader or an error for each of paths, in order, and closes each reader when the
// loop moves on. It fetches small files ahead, which makes reading many several times quicker.
func (c *Client) OpenEach(ctx context.Context, paths []string) iter.Seq2[*Reader, error] {
	return func(yield func(*Reader, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		var ahead []chan opened
		defer func() {
			cancel()
			for _, unused := range ahead {
				(<-unused).close()
			}
		}()
		for i, path := range paths {
			var file opened
			if len(ahead) > 0 {
				file, ahead = awaitFetch(ahead[0]), ahead[1:]
			}
			for next := i + 1 + len(ahead); next < len(paths) && len(ahead) < filesAhead; next++ {
				fetched := make(chan opened, 1)
				go func() { fetched <- c.fetchSmall(ctx, paths[next]) }()
				ahead = append(ahead, fetched)
			}
			if file.reader == nil && file.err == nil {
				file.reader, file.err = c.Open(ctx, path)
			}
			more := yield(file.reader, file.err)
			if file.close(); !more {
				return
			}
		}
	}
}

type opened struct {
	reader *Reader
	err    error
}

func (o opened) close() {
	if o.reader != nil {
		_ = o.reader.Close() // never fails
	}
}

// awaitFetch returns nothing for a fetch that failed before its turn, in an outage that may be long over.
func awaitFetch(fetched <-chan opened) opened {
	early := len(fetched) > 0
	file := <-fetched
	if early && (file.err != nil || file.reader != nil && file.reader.held.err != nil) {
		file.close()
		return opened{}
	}
	return file
}

// fetchSmall returns nothing for a large file, whose turn may be hours away.
func (c *Client) fetchSmall(ctx context.Context, path string) opened {
	r, err := c.Open(ctx, path)
	switch {
	case err != nil:
	case r.status.Size > wholeAhead:
		return opened{}
	case r.status.Size > 0:
		r.hold(r.nextPiece(0))
	}
	return opened{r, err}
}
