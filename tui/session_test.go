package tui

import (
	"context"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	tea "github.com/charmbracelet/bubbletea"
)

func TestMain(m *testing.M) {
	time.Local = time.UTC
	os.Exit(m.Run())
}

// session is a user in front of the model, in fake time. It runs commands as bubbletea does.
type session struct {
	*testing.T
	app      *app
	dfs      *fake
	messages chan tea.Msg
}

func sit(t *testing.T, cluster func() *fake, options Options, use func(*session)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(200*24*time.Hour + 14*time.Hour)
		ctx, cancel := context.WithCancel(t.Context())
		options.Name, options.Refresh = "prod", DefaultRefresh
		s := &session{T: t, dfs: cluster(), messages: make(chan tea.Msg)}
		s.app = newApp(ctx, s.dfs, options)
		defer time.Sleep(time.Minute) // for the timers that are left
		defer cancel()
		s.run(s.app.Init())
		s.wait(time.Second / 2)
		use(s)
	})
}

func (s *session) run(cmd tea.Cmd) {
	if cmd == nil {
		return
	}
	go func() {
		select {
		case s.messages <- cmd():
		case <-s.app.ctx.Done():
		}
	}()
}

func (s *session) send(message tea.Msg) {
	if batch, ok := message.(tea.BatchMsg); ok {
		for _, cmd := range batch {
			s.run(cmd)
		}
		return
	}
	_, cmd := s.app.Update(message)
	s.app.View()
	s.run(cmd)
}

func (s *session) wait(d time.Duration) {
	for end := time.After(d); ; {
		select {
		case message := <-s.messages:
			s.send(message)
		case <-end:
			return
		}
	}
}

// alter changes the cluster, and lets a poll pass.
func (s *session) alter(change func(*fake)) {
	s.dfs.Lock()
	change(s.dfs)
	s.dfs.Unlock()
	s.wait(DefaultRefresh)
}

var namedKeys = map[string]tea.KeyType{"Enter": tea.KeyEnter, "Esc": tea.KeyEsc, "End": tea.KeyEnd, "Clear": tea.KeyCtrlU, "PgDn": tea.KeyPgDown}

// press takes words, each the name of a key, some characters to type, or ... to wait for a poll.
func (s *session) press(script string) {
	const between = 7 * time.Millisecond
	for word := range strings.FieldsSeq(script) {
		if word == "..." {
			s.wait(DefaultRefresh)
			continue
		}
		if named, ok := namedKeys[word]; ok {
			s.send(tea.KeyMsg{Type: named})
			s.wait(between)
			continue
		}
		for _, r := range word {
			s.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{r}})
			s.wait(between)
		}
	}
}

func (s *session) sees(texts ...string) {
	s.Helper()
	for _, text := range texts {
		if frame := s.app.View(); !strings.Contains(frame, text) {
			s.Fatalf("the screen lacks %q:\n%s", text, frame)
		}
	}
}

func (s *session) matches(patterns ...string) {
	s.Helper()
	for _, pattern := range patterns {
		if frame := s.app.View(); !regexp.MustCompile(pattern).MatchString(frame) {
			s.Fatalf("nothing matches %q:\n%s", pattern, frame)
		}
	}
}

func (s *session) lacks(text string) {
	s.Helper()
	if frame := s.app.View(); strings.Contains(frame, text) {
		s.Fatalf("the screen has %q:\n%s", text, frame)
	}
}

func (s *session) changed(want ...string) {
	s.Helper()
	if got, _ := answer(s.dfs, func() []string { return s.dfs.changes }); !slices.Equal(got, want) {
		s.Fatalf("the changes are %q, want %q:\n%s", got, want, s.app.View())
	}
}

func healthy() *fake { return healthyCluster(48) }
