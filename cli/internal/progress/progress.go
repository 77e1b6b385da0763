// Package progress shows how long work is going, on one line of a terminal.
package progress

import (
	"io"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// quietFor keeps quick commands from flickering.
	quietFor = 500 * time.Millisecond
	interval = 200 * time.Millisecond
	// rateSamples is how many intervals the rate is averaged over.
	rateSamples = 25

	erase   = "\r\x1b[K"
	wrapOff = "\x1b[?7l"
	wrapOn  = "\x1b[?7h"
)

// Meter counts work and draws it. Its methods may be called concurrently.
type Meter struct {
	done, total      atomic.Int64
	files, allFiles  atomic.Int64
	settled, endless atomic.Bool

	label    string
	unit     Unit
	terminal io.Writer
	stop     chan struct{}
	drawing  sync.WaitGroup

	mu              sync.Mutex
	drawn, yielding bool
}

// Start returns a meter that draws on terminal until Stop. With a nil terminal it only counts.
func Start(terminal io.Writer, label string, unit Unit) *Meter {
	m := &Meter{label: label, unit: unit, terminal: terminal, stop: make(chan struct{})}
	if terminal != nil {
		m.drawing.Go(m.run)
	}
	return m
}

// Visible reports whether the meter has a terminal, and so whether a total is worth finding out.
func (m *Meter) Visible() bool { return m.terminal != nil }

// Expect announces a file that holds amount units of work, or an unknown amount if that is negative.
func (m *Meter) Expect(amount int64) {
	m.allFiles.Add(1)
	if amount < 0 {
		m.endless.Store(true)
	} else {
		m.total.Add(amount)
	}
}

// ExpectAll announces all the files at once, and the work that they hold.
func (m *Meter) ExpectAll(files, amount int64) {
	m.allFiles.Store(files)
	m.Set(0, amount)
}

// Settle says that every file has been announced, so that the time left can be told.
func (m *Meter) Settle() { m.settled.Store(true) }

// Advance counts units of work as done.
func (m *Meter) Advance(amount int64) { m.done.Add(amount) }

// Set replaces the counts, for work that is done elsewhere.
func (m *Meter) Set(done, left int64) {
	m.done.Store(done)
	m.total.Store(done + left)
	m.Settle()
}

// Write counts the bytes of data as done.
func (m *Meter) Write(data []byte) (int, error) {
	m.Advance(int64(len(data)))
	return len(data), nil
}

// FileDone counts one announced file as finished.
func (m *Meter) FileDone() { m.files.Add(1) }

// Clear makes way for a message: it erases the meter's line and leaves out the next frame.
func (m *Meter) Clear() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.drawn {
		_, _ = io.WriteString(m.terminal, erase)
	}
	m.drawn, m.yielding = false, true
}

// Stop removes the meter from the terminal.
func (m *Meter) Stop() {
	close(m.stop)
	m.drawing.Wait()
	m.Clear()
}

func (m *Meter) run() {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	start := time.Now()
	recent := []reading{m.read(0)}
	for {
		select {
		case <-m.stop:
			return
		case <-ticker.C:
		}
		now := m.read(time.Since(start))
		recent = append(recent[max(0, len(recent)-rateSamples):], now)
		if now.elapsed >= quietFor {
			m.draw(m.label + "  " + describe(recent[0], now, m.unit))
		}
	}
}

func (m *Meter) read(elapsed time.Duration) reading {
	return reading{
		elapsed: elapsed,
		known:   m.settled.Load() && !m.endless.Load(),
		done:    m.done.Load(), total: m.total.Load(),
		files: m.files.Load(), allFiles: m.allFiles.Load(),
	}
}

func (m *Meter) draw(line string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.yielding {
		m.yielding = false
		return
	}
	// A line that wrapped on a narrow terminal could not be erased.
	_, _ = io.WriteString(m.terminal, erase+wrapOff+line+wrapOn)
	m.drawn = true
}
