package mirror

import (
	"context"
	"errors"
	"io"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"pgregory.net/rapid"

	"dfsctl/cli/internal/transfer"
	"dfsctl/wire"
)

const top = "/top"

type node struct {
	Dir     bool
	Content string
	Mode    wire.Mode
	Time    wire.Time
}

// fakeTree is a tree in memory that is as strict as a real one is with a user who is not root.
type fakeTree struct {
	mu    sync.Mutex
	nodes map[string]node
	// broken is a directory whose listing fails after its first entry, or a file that cannot be read.
	broken string
	// gone is a file that is listed, but has vanished when it is opened.
	gone string
}

var errBroken = errors.New("broken")

func drawTree(t *rapid.T) *fakeTree {
	tree := &fakeTree{nodes: map[string]node{}}
	var grow func(at string, depth int)
	grow = func(at string, depth int) {
		n := node{Dir: depth == 0 || depth < 3 && rapid.Bool().Draw(t, "dir"), Time: wire.Time(rapid.IntRange(1, 2).Draw(t, "time"))}
		n.Mode = rapid.SampledFrom([]wire.Mode{0o755, 0o555}).Draw(t, "mode")
		if !n.Dir {
			n.Content = rapid.SampledFrom([]string{"", "x", "y", "xy"}).Draw(t, "content")
		}
		tree.nodes[at] = n
		for _, name := range []string{"a", "a.b", "b"} {
			if n.Dir && rapid.Bool().Draw(t, name) {
				grow(at+"/"+name, depth+1)
			}
		}
	}
	grow(top, 0)
	return tree
}

func (f *fakeTree) paths() []string { return slices.Sorted(maps.Keys(f.nodes)) }

func (f *fakeTree) entry(at string) transfer.Entry {
	n := f.nodes[at]
	return transfer.Entry{Path: at, FileStatus: wire.FileStatus{Name: path.Base(at), Dir: n.Dir, Size: int64(len(n.Content)), Mode: n.Mode, ModTime: n.Time}}
}

func (f *fakeTree) List(_ context.Context, dir transfer.Entry) iter.Seq2[transfer.Entry, error] {
	return func(yield func(transfer.Entry, error) bool) {
		var entries []transfer.Entry
		f.mu.Lock() // a target is listed while deletions are under way
		for _, at := range f.paths() {
			if path.Dir(at) == dir.Path {
				entries = append(entries, f.entry(at))
			}
		}
		f.mu.Unlock()
		for _, entry := range entries {
			if !yield(entry, nil) {
				return
			}
			if dir.Path == f.broken {
				break
			}
		}
		if dir.Path == f.broken {
			yield(dir, errBroken)
		}
	}
}

func (f *fakeTree) Open(_ context.Context, file transfer.Entry) (io.ReadCloser, transfer.Entry, error) {
	if file.Path == f.broken {
		return nil, file, errBroken
	}
	if file.Path == f.gone {
		return nil, file, wire.NotFound
	}
	return io.NopCloser(strings.NewReader(f.nodes[file.Path].Content)), file, nil
}

func (f *fakeTree) Inspect(context.Context, transfer.Entry) (transfer.Extras, error) {
	return transfer.Extras{}, nil
}

func (f *fakeTree) Extend(context.Context, transfer.Task, wire.CRC, io.Reader) (func() error, error) {
	return nil, errors.ErrUnsupported
}

func (f *fakeTree) Move(ctx context.Context, old transfer.Entry, file transfer.Task) error {
	if err := f.relink(old.Path, func(node, bool) error { return nil }); err != nil {
		return err
	}
	return f.Rename(ctx, old.Path, file.To)
}

func (f *fakeTree) Checksum(_ context.Context, file transfer.Entry) (wire.CRC, error) {
	return wire.CRCOf([]byte(f.nodes[file.Path].Content)), nil
}

// relink changes an entry of a directory, which must be writable and gets a new time.
func (f *fakeTree) relink(at string, change func(old node, exists bool) error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	parent := f.nodes[path.Dir(at)]
	if !parent.Dir || parent.Mode&0o200 == 0 {
		return wire.Denied
	}
	parent.Time = 99
	f.nodes[path.Dir(at)] = parent
	old, exists := f.nodes[at]
	return change(old, exists)
}

func (f *fakeTree) MakeDir(_ context.Context, dir transfer.Task) (*transfer.Entry, error) {
	at := dir.To
	return nil, f.relink(at, func(_ node, exists bool) error {
		if exists {
			return wire.Exists
		}
		f.nodes[at] = node{Dir: true, Mode: 0o700}
		return nil
	})
}

func (f *fakeTree) Store(_ context.Context, file transfer.Task, content io.Reader) (func() error, error) {
	at, like := file.To, file.From
	return nil, f.relink(at, func(old node, exists bool) error {
		if exists && (old.Dir || old.Mode&0o200 == 0) {
			return wire.Denied
		}
		data, err := io.ReadAll(content)
		f.nodes[at] = node{Content: string(data), Mode: like.Mode, Time: like.ModTime}
		return err
	})
}

func (f *fakeTree) Remove(_ context.Context, old transfer.Entry) error {
	return f.relink(old.Path, func(node, bool) error {
		maps.DeleteFunc(f.nodes, func(at string, _ node) bool { return strings.HasPrefix(at+"/", old.Path+"/") })
		return nil
	})
}

func (f *fakeTree) Rename(_ context.Context, aside, to string) error {
	return f.relink(to, func(_ node, exists bool) error {
		if exists {
			return wire.Exists
		}
		for _, at := range f.paths() {
			if strings.HasPrefix(at+"/", aside+"/") {
				f.nodes[to+at[len(aside):]] = f.nodes[at]
				delete(f.nodes, at)
			}
		}
		return nil
	})
}

func (f *fakeTree) Confirm(context.Context, transfer.Task) error { return nil }

func (f *fakeTree) Finish(_ context.Context, task transfer.Task) error {
	at, like := task.To, task.From
	f.mu.Lock()
	defer f.mu.Unlock()
	n := f.nodes[at]
	if n.Mode&0o200 == 0 || n.Dir != like.Dir {
		return wire.Denied
	}
	n.Mode, n.Time = like.Mode, like.ModTime
	f.nodes[at] = n
	return nil
}

func (f *fakeTree) Unlock(_ context.Context, old transfer.Entry) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	n := f.nodes[old.Path]
	n.Mode |= 0o200
	f.nodes[old.Path] = n
	return nil
}
