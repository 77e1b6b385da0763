package tui

import (
	"context"
	"sync/atomic"
	"time"

	tea "github.com/charmbracelet/bubbletea"
)

const (
	// askTimeout bounds a poll or a lookup.
	askTimeout = 10 * time.Second
	// batchWindow is how long a stream's items collect before the screen takes them.
	batchWindow = 100 * time.Millisecond
)

// step is a message that carries its own handling. It runs in Update, and so may touch the model.
type step func() tea.Cmd

func after(delay time.Duration, then step) tea.Cmd {
	return tea.Tick(delay, func(time.Time) tea.Msg { return then })
}

// ask does work, which must not touch the model, and hands its result to then, unless ctx has ended.
func ask[T any](ctx context.Context, timeout time.Duration, work func(context.Context) (T, error), then func(T, error) tea.Cmd) tea.Cmd {
	return func() tea.Msg {
		limited, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		result, err := work(limited)
		return unlessEnded(ctx, func() tea.Cmd { return then(result, err) })
	}
}

func unlessEnded(ctx context.Context, then step) step {
	return func() tea.Cmd {
		if ctx.Err() != nil {
			return nil
		}
		return then()
	}
}

// stream is ask for long work, which several workers may share. take gets what they emit, in batches.
func stream[T any](ctx context.Context, workers int, work func(emit func(T)), take func(batch []T, done bool)) tea.Cmd {
	items := make(chan T, 256)
	var collect tea.Cmd
	collect = func() tea.Msg {
		batch, done := receiveBatch(items)
		return unlessEnded(ctx, func() tea.Cmd {
			if take(batch, done); done {
				return nil
			}
			return collect
		})
	}
	emit := func(item T) {
		select {
		case items <- item:
		case <-ctx.Done():
		}
	}
	// Workers are commands, because bubbletea restores the terminal only after a panic in one of those.
	all, ended := []tea.Cmd{collect}, new(atomic.Int64)
	for range workers {
		all = append(all, func() tea.Msg {
			if work(emit); ended.Add(1) == int64(workers) {
				close(items)
			}
			return nil
		})
	}
	return tea.Batch(all...)
}

func receiveBatch[T any](items <-chan T) (batch []T, done bool) {
	for window := time.After(batchWindow); ; {
		select {
		case item, open := <-items:
			if !open {
				return batch, true
			}
			batch = append(batch, item)
		case <-window:
			return batch, false
		}
	}
}

// task is work that its successor, or leaving, cancels.
type task struct {
	ctx    context.Context
	cancel context.CancelFunc
}

func (t *task) start(parent context.Context) context.Context {
	t.stop()
	t.ctx, t.cancel = context.WithCancel(parent)
	return t.ctx
}

func (t *task) stop() {
	if t.cancel != nil {
		t.cancel()
	}
}

func (t *task) running() bool { return t.ctx != nil && t.ctx.Err() == nil }
