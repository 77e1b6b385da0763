package files

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
	"dfsctl/wire/wait"
)

// extent is how much head or tail prints.
type extent struct {
	count int64
	lines bool
	// from means that the count was written +N: it says where to start.
	from bool
}

func extentFlags(cmd *cobra.Command) *extent {
	e := &extent{count: 1024}
	cmd.Flags().FuncP("bytes", "c", "print `SIZE` bytes, such as 100 or 4K (default 1K)", func(typed string) (err error) {
		typed, e.from = strings.CutPrefix(typed, "+")
		e.count, err = text.ParseSize(typed)
		return err
	})
	cmd.Flags().FuncP("lines", "n", "print `N` lines", func(typed string) (err error) {
		e.lines, e.from = true, strings.HasPrefix(typed, "+")
		if e.count, err = strconv.ParseInt(typed, 10, 64); err != nil || e.count < 0 {
			return errors.New("use a whole number from 0")
		}
		return nil
	})
	cmd.MarkFlagsMutuallyExclusive("bytes", "lines")
	return e
}

const scanBytes = 64 << 10

// copyHead copies the first bytes or lines of in, and says how many bytes they are.
func copyHead(out io.Writer, in io.Reader, e extent) (copied int64, err error) {
	if !e.lines {
		return io.Copy(out, io.LimitReader(in, e.count))
	}
	buffer := make([]byte, scanBytes)
	for left := e.count; left > 0 && err == nil; {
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
func tailStart(file io.ReaderAt, size int64, e extent) (int64, error) {
	switch {
	case e.from && e.lines:
		return copyHead(io.Discard, io.NewSectionReader(file, 0, size), extent{count: e.count - 1, lines: true})
	case e.from:
		return min(max(e.count-1, 0), size), nil
	case !e.lines || e.count == 0:
		return max(size-e.count, 0), nil
	}
	buffer, left := make([]byte, scanBytes), e.count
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

func headCommand(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "head FILE...",
		Short:   "Print the start of files",
		Long:    "Print the first kilobyte of each FILE, or as much as -c or -n says.",
		Example: "  dfsctl head -n 5 /data/people.csv",
		Args:    needs("FILE"),
	}
	e := extentFlags(cmd)
	return define(env, func(j *job, args []string) error {
		j.readWithHeadings(args, func(reader *client.Reader) error {
			_, err := copyHead(j.Stdout, reader, *e)
			return err
		})
		return nil
	}, cmd)
}

func tailCommand(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tail FILE...",
		Short: "Print the end of files, or follow one as it grows",
		Long: `Print the last kilobyte of each FILE, or as much as -c or -n says. With +N,
start at byte or line N. -f goes on printing what writers sync, and starts again
if the file is replaced or truncated.`,
		Example: "  dfsctl tail -n 20 -f /logs/app.log",
		Args:    needs("FILE"),
	}
	e := extentFlags(cmd)
	follow := cmd.Flags().BoolP("follow", "f", false, "print what is added, until interrupted")
	alias(cmd, "follow", "F")
	return define(env, func(j *job, args []string) error {
		t := tailer{job: j, extent: *e}
		if !*follow {
			j.readWithHeadings(args, t.printEnd)
			return nil
		}
		if len(args) > 1 {
			return shell.Usagef("-f follows one file")
		}
		file, err := j.matchOne(args[0])
		if j.argumentOK(args[0], err) && j.read(file, t.printEnd) {
			t.follow(file)
		}
		return nil
	}, cmd)
}

type tailer struct {
	*job
	extent
	printed wire.FileStatus // the file, as of the last byte printed
}

func (t *tailer) printEnd(reader *client.Reader) error {
	start, err := tailStart(reader, reader.Status().Size, t.extent)
	if err != nil {
		return err
	}
	return t.printFrom(reader, start)
}

func (t *tailer) printFrom(reader *client.Reader, offset int64) error {
	t.printed = reader.Status()
	_, err := reader.Seek(offset, io.SeekStart)
	if err == nil {
		_, err = reader.WriteTo(t.Stdout)
	}
	return err
}

func (t *tailer) follow(file item) {
	const interval = 250 * time.Millisecond
	printNew := func(reader *client.Reader) error {
		if now := reader.Status(); now.ID != t.printed.ID || now.Size < t.printed.Size {
			t.Warnf("`%s' was replaced or truncated; following it from its start", file.shown)
			return t.printFrom(reader, 0)
		}
		return t.printFrom(reader, t.printed.Size)
	}
	for gone := false; !t.stopped(); {
		t.Stdout.Flush()
		wait.Sleep(t.ctx, interval)
		now, err := t.dfs.Stat(t.ctx, file.path)
		if errors.Is(err, wire.NotFound) {
			if !gone {
				t.Warnf("`%s' is gone; waiting for it to come back", file.shown)
			}
			gone = true
			continue
		}
		gone = false
		changed := now.ID != t.printed.ID || now.Size != t.printed.Size
		if !t.ok(file.shown, err) || changed && !t.read(file, printNew) {
			return
		}
	}
}
