package tui

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"dfsctl/tui/tone"
)

// binding is a row of the one table that drives the keys, the footer and the help.
type binding struct {
	key.Binding
	run step
}

// on binds a key, which the help spells as it is typed.
func on(name, help string, run step) binding { return onAny(name, help, run, strings.ToLower(name)) }

// action binds a capital, which starts a change.
func action(capital, help string, run step) binding { return onAny(capital, help, run, capital) }

func onAny(label, help string, run step, keys ...string) binding {
	return binding{key.NewBinding(key.WithKeys(keys...), key.WithHelp(label, help)), run}
}

func (b binding) changes() bool { return unicode.IsUpper(rune(b.Keys()[0][0])) }

// just makes a step of something that needs no command.
func just(do func()) step {
	return func() tea.Cmd {
		do()
		return nil
	}
}

// moveKeys move a list's cursor, or a page.
func moveKeys(move func(rows int), pageRows int) []binding {
	const far = 1 << 30
	by := func(rows int) step { return just(func() { move(rows) }) }
	return []binding{
		onAny("Down j", "next row", by(1), "down", "j"),
		onAny("Up k", "previous row", by(-1), "up", "k"),
		onAny("PgDn", "next page", by(pageRows), "pgdown", " "),
		on("PgUp", "previous page", by(-pageRows)),
		on("Home", "first row", by(-far)),
		on("End", "last row", by(far)),
	}
}

// localKeys are those of the page or else the screen.
func (a *app) localKeys() []binding {
	if a.page != nil {
		return []binding{onAny("Esc", "back", just(func() { a.page = nil }), "esc", "enter", "backspace", "left")}
	}
	list, keys := a.screen().list(), a.screen().keys()
	if list.filterText() != "" {
		keys = slices.Insert(keys, 0, on("Esc", "clear filter", just(func() { list.filterBy("") })))
	}
	if list.empty() {
		return keys
	}
	keys = append(keys, on("/", "filter", just(func() { a.filtering = true })))
	if list.sortable() {
		keys = append(keys, on("s", "sort", just(list.sortByNext)))
	}
	return keys
}

func (a *app) extraKeys() (keys []binding) {
	for _, extra := range a.Extras {
		keys = append(keys, action(extra.Key, extra.Help, func() tea.Cmd { return a.proposeExtra(extra) }))
	}
	return keys
}

func (a *app) movement() []binding {
	if a.page != nil {
		_, height := a.size()
		return moveKeys(a.page.move, max(height-8, 1))
	}
	return moveKeys(a.screen().list().move, a.screen().list().pageRows())
}

func (a *app) globalKeys() []binding {
	turn := func(by int) step {
		return func() tea.Cmd { return a.show((a.Screen + Screen(by+len(Titles))) % Screen(len(Titles))) }
	}
	return []binding{
		on("Tab", "next screen; 1-9 choose one", turn(1)),
		onAny("Shift-Tab", "previous screen", turn(-1), "shift+tab"),
		on("r", "refresh now", func() tea.Cmd {
			a.files.forget()
			a.space.forget()
			return a.refresh()
		}),
		on("p", "pause or resume updates", func() tea.Cmd {
			if a.paused = !a.paused; a.paused {
				return nil
			}
			return a.refresh()
		}),
		on("c", "commands, in full", just(a.showCommands)),
		onAny("Ctrl-L", "redraw", func() tea.Cmd { return tea.ClearScreen }, "ctrl+l"),
		onAny("Ctrl-Z", "suspend", func() tea.Cmd { return tea.Suspend }, "ctrl+z"),
		on("?", "help", just(a.showHelp)),
		on("q", "quit", func() tea.Cmd { return tea.Quit }),
	}
}

func (a *app) press(k tea.KeyMsg) tea.Cmd {
	switch {
	case k.Type == tea.KeyCtrlC, a.tooSmall() && k.String() == "q":
		return tea.Quit
	case k.Type == tea.KeyCtrlL, k.Type == tea.KeyCtrlZ: // these work while typing too
	case a.tooSmall():
		return nil
	case a.dialog != nil:
		return a.dialog.press(k)
	case a.filtering:
		a.editFilter(k)
		return nil
	case k.Paste:
		return nil
	case len(k.Runes) > 1:
		return a.pressEach(k.Runes)
	}
	if number, err := strconv.Atoi(k.String()); err == nil && number >= 1 && number <= len(Titles) {
		if a.notice.Tone == tone.Bad { // other news may say which screen to watch
			a.notify(tone.Span{})
		}
		return a.show(Screen(number - 1))
	}
	for _, b := range slices.Concat(a.localKeys(), a.extraKeys(), a.movement(), a.globalKeys()) {
		if !key.Matches(k, b.Binding) {
			continue
		}
		if b.changes() && a.ReadOnly {
			a.notify(tone.Warn.Of("Nothing can be changed with --read-only."))
			return nil
		}
		a.notify(tone.Span{})
		return b.run()
	}
	return nil
}

// pressEach takes keys that a slow link delivered together. They may be pasted, so none reaches a dialog that asks for consent.
func (a *app) pressEach(runes []rune) tea.Cmd {
	var all []tea.Cmd
	for _, r := range runes {
		if a.dialog == nil || a.dialog.accept != nil {
			all = append(all, a.press(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{r}}))
		}
	}
	return tea.Batch(all...)
}

func (a *app) editFilter(k tea.KeyMsg) {
	list := a.screen().list()
	switch k.Type {
	case tea.KeyEnter:
		a.filtering = false
	case tea.KeyEsc:
		a.filtering = false
		list.filterBy("")
	case tea.KeyUp:
		list.move(-1)
	case tea.KeyDown:
		list.move(1)
	default:
		list.filterBy(edit(list.filterText(), k))
	}
}

// edit applies a key to a line that is being typed.
func edit(line string, k tea.KeyMsg) string {
	const longest = 4096
	// The line is never converted to runes, which would replace the bytes of a name that is not UTF-8.
	switch k.Type {
	case tea.KeyRunes, tea.KeySpace:
		room := max(longest-utf8.RuneCountInString(line), 0)
		return line + string(k.Runes[:min(len(k.Runes), room)])
	case tea.KeyBackspace, tea.KeyCtrlH:
		_, size := utf8.DecodeLastRuneInString(line)
		return line[:len(line)-size]
	case tea.KeyCtrlU:
		return ""
	}
	return line
}
