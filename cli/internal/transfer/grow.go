package transfer

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"

	"golang.org/x/sys/unix"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// Resumable is a Source that can pass over the start of a file.
type Resumable interface {
	// OpenAfter is Open for what follows the first length bytes, whose checksum it returns.
	OpenAfter(ctx context.Context, file Entry, length int64) (rest io.ReadCloser, now Entry, start wire.CRC, err error)
}

// Extensible is a Target that can add to a file.
type Extensible interface {
	// Extend is Store for a file that is the task's Old and then rest. It fails unless Old has the checksum start.
	Extend(ctx context.Context, file Task, start wire.CRC, rest io.Reader) (finish func() error, err error)
}

var errRewritten = errors.New("it has not only grown")

// grow sends what follows the bytes that file keeps. If it fails, the copy is as it was or as it should be.
func (r *run) grow(ctx context.Context, file Task, content *meteredReader) (finish func() error, err error) {
	source, resumable := r.Source.(Resumable)
	target, extensible := r.Target.(Extensible)
	if !resumable || !extensible {
		return nil, errors.ErrUnsupported
	}
	rest, now, start, err := source.OpenAfter(ctx, file.From, file.Kept)
	if err != nil {
		return nil, err
	}
	defer rest.Close()
	if !now.Access().Equal(file.From.Access()) { // the new bytes may be for fewer people
		return nil, errChanged
	}
	content.source, file.From = r.Bandwidth.Limit(ctx, rest), now
	return target.Extend(ctx, file, start, content)
}

// OpenAfter reads the bytes that it passes over.
func (s LocalSource) OpenAfter(ctx context.Context, file Entry, length int64) (io.ReadCloser, Entry, wire.CRC, error) {
	return ReadPast(ctx, s, file, length)
}

// ReadPast is OpenAfter for a Source that keeps no checksums.
func ReadPast(ctx context.Context, s Source, file Entry, length int64) (io.ReadCloser, Entry, wire.CRC, error) {
	content, now, err := s.Open(ctx, file)
	if err != nil {
		return nil, now, 0, err
	}
	start, count, err := checksumOf(ctx, io.LimitReader(content, length))
	if err == nil && count < length {
		err = errRewritten
	}
	if err != nil {
		content.Close()
		return nil, now, 0, err
	}
	return content, now, start, nil
}

// OpenAfter does not fetch the bytes that it passes over.
func (s ClusterSource) OpenAfter(ctx context.Context, file Entry, length int64) (io.ReadCloser, Entry, wire.CRC, error) {
	reader, now, err := s.open(ctx, file)
	if err != nil {
		return nil, now, 0, err
	}
	start, err := reader.ChecksumFirst(length)
	if err == nil {
		_, err = reader.Seek(length, io.SeekStart)
	}
	if err != nil {
		reader.Close()
		return nil, now, 0, err
	}
	return reader, now, start, nil
}

// Each Extend in a cluster adds a block. A file with spareBlocks more than it has whole megabytes is written anew.
const spareBlocks = 64

// Extend stores the new end aside, and joins the two in one step. An append would show its blocks one by
// one, and if it were killed its lease would hold up the next run.
func (t *ClusterTarget) Extend(ctx context.Context, task Task, start wire.CRC, rest io.Reader) (func() error, error) {
	ctx = client.NoFollow(ctx)
	old, err := t.Client.Open(ctx, task.To)
	if err != nil {
		return nil, err
	}
	defer old.Close()
	compared := old.Status()
	if compared.ID != task.Old.ID || compared.Size != task.Kept || int64(old.Blocks()) > spareBlocks+task.Kept>>20 {
		return nil, errRewritten
	}
	if crc, err := old.ChecksumFirst(task.Kept); err != nil || crc != start {
		return nil, errors.Join(err, errRewritten)
	}
	end := task
	end.To, end.Old = wire.JoinPath(path.Dir(task.To), NewPart()), nil
	end.From.Mode, end.From.Xattrs = end.From.Mode&^setID, nil
	options, err := t.OptionsFor(ctx, end)
	if err != nil {
		return nil, err
	}
	options.SizeHint, options.Replication, options.BlockSize = max(task.From.Size-task.Kept, 0), task.Old.Replication, task.Old.BlockSize
	if _, err = t.Client.Put(ctx, end.To, rest, options); err != nil {
		return nil, err
	}
	join := &wire.ConcatRequest{Target: task.To, Sources: []string{end.To}, If: compared.Unchanged()}
	if _, err := client.Change(ctx, t.Client, wire.Concat, join); err != nil {
		_, _ = t.Client.Delete(ctx, end.To, client.DeleteOptions{SkipTrash: true}) // or else the next run sweeps it up
		return nil, err
	}
	task.Old = new(*task.Old)
	task.Old.Mode = 0 // joining may have narrowed it, so it is set again
	return nil, t.Finish(ctx, task)
}

// Extend writes aside too, so it copies the old bytes within this machine. Some disks then share them.
func (t *LocalTarget) Extend(ctx context.Context, task Task, start wire.CRC, rest io.Reader) (func() error, error) {
	return t.store(ctx, task, func(dir *localDir, part *os.File) error {
		old, err := dir.openFile(filepath.Base(task.To), unix.O_RDONLY, 0)
		if err != nil {
			return err
		}
		defer old.Close()
		if crc, _, err := checksumOf(ctx, io.NewSectionReader(old, 0, task.Kept)); err != nil || crc != start {
			return errors.Join(err, errRewritten)
		}
		if _, err := io.CopyN(part, old, task.Kept); err != nil {
			return err
		}
		return fill(part, rest, task.From.Size-task.Kept)
	})
}
