package tui

import (
	"testing"

	tea "github.com/charmbracelet/bubbletea"
)

func TestEditingKeepsBytesThatAreNotUTF8(t *testing.T) {
	line := edit("/a\xff", tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("b界")})
	if line = edit(line, tea.KeyMsg{Type: tea.KeyBackspace}); line != "/a\xffb" {
		t.Errorf("the line is %q", line)
	}
}
