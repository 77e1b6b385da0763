package transfer

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"dfsctl/wire"
)

var errChanged = errors.New("it changed while it was read; copy it again when nothing is writing to it")

// steadyReader reads a file as it was when opened. It fails, rather than ends, if it cannot vouch for that.
type steadyReader struct {
	file   *os.File
	before fs.FileInfo
	// mayGrow accepts a file that is only appended to, such as a log, and ends at its length before.
	mayGrow bool

	count int64
	crc   wire.CRC // of the bytes given, as far as they lie within that length
	ended bool
}

func (r *steadyReader) Read(p []byte) (int, error) {
	if r.ended {
		return 0, io.EOF
	}
	n, err := r.file.Read(p)
	size := r.before.Size()
	within := int(min(int64(n), size-r.count)) // negative in a file of /proc, which understates its size
	r.crc = r.crc.Update(p[:max(within, 0)])
	r.count += int64(n)
	if err == nil && n < len(p) && r.count == size {
		err = io.EOF // which saves the read that would say so
	}
	if !errors.Is(err, io.EOF) && r.count <= size {
		return n, err
	}
	now, statErr := r.file.Stat()
	switch {
	case statErr != nil:
		return 0, statErr
	case now.Size() == size && now.ModTime().Equal(r.before.ModTime()):
		return n, err
	case !r.mayGrow || within < 0 || r.count < size || !r.onlyGrew():
		return 0, errChanged
	}
	r.ended = true
	return within, io.EOF
}

// onlyGrew reads the file a second time, as far as it went before.
func (r *steadyReader) onlyGrew() bool {
	const writerLag = 100 * time.Millisecond // an append sets the time a moment before the size
	if !r.isLonger() {
		if time.Sleep(writerLag); !r.isLonger() {
			return false
		}
	}
	var again crcWriter
	n, err := io.Copy(&again, io.NewSectionReader(r.file, 0, r.before.Size()))
	return err == nil && n == r.before.Size() && again.crc == r.crc
}

func (r *steadyReader) isLonger() bool {
	now, err := r.file.Stat()
	return err == nil && now.Size() > r.before.Size()
}

func (r *steadyReader) Close() error { return r.file.Close() }

type crcWriter struct{ crc wire.CRC }

func (w *crcWriter) Write(p []byte) (int, error) {
	w.crc = w.crc.Update(p)
	return len(p), nil
}
