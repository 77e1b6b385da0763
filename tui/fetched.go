package tui

import (
	"context"
	"iter"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"dfsctl/tui/draw"
	"dfsctl/tui/text"
	"dfsctl/tui/tone"
)

const (
	// fetchTimeout bounds a listing of many pages.
	fetchTimeout = 2 * time.Minute
	// mostFetched is how many rows such a listing keeps: the last ones, which are the newest.
	mostFetched = 50_000
)

// fetchedList is a list that is fetched when it is shown, and again on request. Polls do not renew it: it may be long.
type fetchedList[T any] struct {
	list[T]
	app   *app
	fetch func(context.Context) ([]T, error)

	loading task
	asked   time.Time
	loaded  bool
	dropped int
	err     error
}

func (l *fetchedList[T]) load() tea.Cmd {
	if l.loading.running() || l.loaded && l.err == nil {
		return nil
	}
	l.asked = time.Now()
	return ask(l.loading.start(l.app.ctx), fetchTimeout, l.fetch, func(items []T, err error) tea.Cmd {
		l.loading.stop()
		if l.err, l.loaded = err, true; err == nil {
			l.dropped = max(len(items)-mostFetched, 0)
			l.set(items[l.dropped:])
		}
		return nil
	})
}

func (l *fetchedList[T]) forget() {
	l.loading.stop()
	l.loaded = false
}

func (l *fetchedList[T]) draw(c *draw.Canvas, t table[T], leave int) {
	switch age := time.Since(l.asked); {
	case l.err != nil:
		c.Wrap(tone.Span{}, tone.Bad.Of(l.err.Error()), 3)
		t.empty, t.summary = "It could not be listed.", nil
	case !l.loaded && l.empty():
		t.empty, t.summary = "Listing...", nil
	case l.empty():
		t.summary = nil
	case l.dropped > 0:
		t.summary = append(t.summary, tone.Warn.Sprintf(", without %s older ones", text.Number(int64(l.dropped))))
	case age > l.app.freshFor():
		t.summary = append(t.summary, tone.Dim.Sprintf(", listed %s ago; r lists again", text.Age(age)))
	}
	l.list.draw(c, t, leave)
}

// collect returns the items that keep, if it is given, wants.
func collect[T any](items iter.Seq2[T, error], keep func(*T) bool) (kept []*T, err error) {
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		if keep == nil || keep(&item) {
			kept = append(kept, &item)
		}
	}
	return kept, nil
}
