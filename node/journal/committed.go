package journal

import (
	"errors"
	"io"

	"go.etcd.io/raft/v3"

	"dfsctl/wire"
)

// ErrCompacted says that the log no longer has an entry.
var ErrCompacted = errors.New("the log no longer has those edits")

// Committed returns at least one entry from first on, and none after last, which must have been applied.
func (j *Journal[R]) Committed(first, last wire.TxID) ([]Entry, error) {
	const mostBytes = 256 << 10 // the appender waits while they are read
	stored, err := j.edits.Entries(uint64(first), uint64(last)+1, mostBytes)
	if errors.Is(err, raft.ErrCompacted) {
		return nil, ErrCompacted
	}
	entries := make([]Entry, len(stored))
	for i, entry := range stored {
		entries[i] = entryOf(entry)
	}
	return entries, err
}

// OpenImage verifies the newest image, and returns its transaction and the bytes of its file.
func (j *Journal[R]) OpenImage() (wire.TxID, io.ReadCloser, error) {
	txid := j.checkpoints.Load().image.TxID
	image, err := j.dir.openImage(imageName(txid), txid)
	if err != nil {
		return 0, nil, err
	}
	return txid, struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(image.file, 0, image.size), image.file}, nil
}
