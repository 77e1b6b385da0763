package inspect

import (
	"bytes"
	"errors"
	"io"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// Extent is how much Head or Tail prints.
type Extent struct {
	Count int64
	Lines bool // else bytes
	// From means that the count was written +N: it says where to start.
	From bool
}

// DefaultExtent is a kilobyte, as in HDFS.
var DefaultExtent = Extent{Count: 1024}

// Head prints the start of each file.
func Head(j *batch.Job, paths []string, e Extent) error {
	readWithHeadings(j, paths, func(reader *client.Reader) error {
		_, err := copyHead(j.Stdout, reader, e)
		return err
	})
	return nil
}

// TailOptions are tail's.
type TailOptions struct {
	Extent
	// Follow goes on printing what is added to one file, until the job stops.
	Follow bool
}

// Tail prints the end of each file.
func Tail(j *batch.Job, paths []string, o TailOptions) error {
	t := tailer{Job: j, Extent: o.Extent}
	if !o.Follow {
		readWithHeadings(j, paths, t.printEnd)
		return nil
	}
	if len(paths) > 1 {
		return shell.Usagef("-f follows one file")
	}
	file, err := j.MatchOne(paths[0])
	if j.ArgumentOK(paths[0], err) && read(j, file, t.printEnd) {
		follow(j, file.Place, t.printed)
	}
	return nil
}

const scanBytes = 64 << 10

// copyHead copies the first bytes or lines of in, and says how many bytes they are.
func copyHead(out io.Writer, in io.Reader, e Extent) (copied int64, err error) {
	if !e.Lines {
		return io.Copy(out, io.LimitReader(in, e.Count))
	}
	buffer := make([]byte, scanBytes)
	for left := e.Count; left > 0 && err == nil; {
		var n, end int
		n, err = in.Read(buffer)
		for line := range bytes.Lines(buffer[:n]) {
			if end += len(line); line[len(line)-1] == '\n' {
				left--
			}
			if left == 0 {
				break
			}
		}
		if _, err := out.Write(buffer[:end]); err != nil {
			return copied, err
		}
		copied += int64(end)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return copied, err
}

// tailStart returns the offset at which the tail of a file of this size begins.
func tailStart(file io.ReaderAt, size int64, e Extent) (int64, error) {
	switch {
	case e.From && e.Lines:
		return copyHead(io.Discard, io.NewSectionReader(file, 0, size), Extent{Count: e.Count - 1, Lines: true})
	case e.From:
		return min(max(e.Count-1, 0), size), nil
	case !e.Lines || e.Count == 0:
		return max(size-e.Count, 0), nil
	}
	buffer, left := make([]byte, scanBytes), e.Count
	for end := size - 1; end > 0; end -= scanBytes { // a newline in the last byte starts no line
		start := max(end-scanBytes, 0)
		chunk := buffer[:end-start]
		if _, err := file.ReadAt(chunk, start); err != nil {
			return 0, err
		}
		for at := bytes.LastIndexByte(chunk, '\n'); at >= 0; at = bytes.LastIndexByte(chunk[:at], '\n') {
			if left--; left == 0 {
				return start + int64(at) + 1, nil
			}
		}
	}
	return 0, nil
}

type tailer struct {
	*batch.Job
	Extent
	printed wire.FileStatus // the file, as of the last byte printed
}

func (t *tailer) printEnd(reader *client.Reader) error {
	start, err := tailStart(reader, reader.Status().Size, t.Extent)
	if err != nil {
		return err
	}
	t.printed = reader.Status()
	if _, err = reader.Seek(start, io.SeekStart); err == nil {
		_, err = reader.WriteTo(t.Stdout)
	}
	return err
}
