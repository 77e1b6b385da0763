package fsck

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// LostAndFound is where salvaged bytes go.
const LostAndFound = "/lost+found"

// private is the mode of the directories under LostAndFound, because a file's own directories may have kept others from it.
const private wire.Mode = 0o700

// Salvaged says how much could be read, and where it is now.
type Salvaged struct {
	// Path is empty if nothing could be read.
	Path  string
	Bytes int64
	// Pieces counts the runs of consecutive bytes, each of which is a file.
	Pieces int
}

func eachRun(remains *client.Remains, use func(offset int64, run io.Reader) error) error {
	for {
		offset, err := remains.Next()
		if err == io.EOF { //nolint:errorlint // only io.EOF itself is a clean end
			return nil
		}
		if err == nil {
			err = use(offset, remains)
		}
		if err != nil {
			return err
		}
	}
}

// salvageFile copies the blocks' readable bytes into a new directory, which it removes again if it fails.
func salvageFile(ctx context.Context, cluster *client.Client, file *File, blocks []wire.LocatedBlock) (s Salvaged, err error) {
	status := file.Status
	options := client.CreateOptions{
		Attributes: wire.Attributes{Owner: status.Owner, Group: status.Group, Mode: &status.Mode, Replication: status.Replication},
		BlockSize:  status.BlockSize,
	}
	err = eachRun(cluster.Remains(ctx, blocks), func(offset int64, run io.Reader) (err error) {
		if s.Path == "" {
			if s.Path, err = newDirectory(ctx, cluster, LostAndFound+file.Path); err != nil {
				return err
			}
			if err := cluster.SetAttributes(ctx, s.Path, wire.Attributes{Owner: status.Owner, Group: status.Group}); err != nil {
				return err
			}
		}
		options.SizeHint = status.Size - offset
		n, err := cluster.Put(ctx, wire.JoinPath(s.Path, strconv.FormatInt(offset, 10)), run, options)
		s.Bytes, s.Pieces = s.Bytes+n, s.Pieces+1
		return err
	})
	if err == nil {
		return s, nil
	}
	if s.Path != "" {
		_, _ = cluster.Delete(ctx, s.Path, client.DeleteOptions{Recursive: true, SkipTrash: true}) // what stays is sound, only incomplete
	}
	return Salvaged{}, fmt.Errorf("left in place, because the salvage failed: %w", err)
}

// newDirectory makes wanted or, if an earlier salvage has taken that, wanted.1 and so on.
func newDirectory(ctx context.Context, cluster *client.Client, wanted string) (string, error) {
	for _, parent := range []string{LostAndFound, path.Dir(wanted)} {
		if err := cluster.MkdirAll(ctx, parent, private); err != nil {
			return "", err
		}
	}
	for dir, taken := wanted, 1; ; dir, taken = wanted+"."+strconv.Itoa(taken), taken+1 {
		if err := cluster.Mkdir(ctx, dir, private); err == nil {
			return dir, nil
		} else if !errors.Is(err, wire.Exists) {
			return "", err
		}
	}
}
