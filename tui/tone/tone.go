// Package tone gives text its colour, out of the terminal's own sixteen, which suit any background.
//
// It must import nothing that lipgloss does not: see init.
package tone

import (
	"fmt"
	"io"

	"github.com/charmbracelet/lipgloss"
	"github.com/muesli/termenv"
)

// Unless the background is known, bubbletea's own init asks the terminal for it, in every command, and
// waits five seconds for a silent one. Of the packages that are ready, Go initialises this one first.
func init() { lipgloss.SetHasDarkBackground(true) }

// Tone is what some text means to the eye.
type Tone uint8

// The tones.
const (
	Plain Tone = iota
	Dim
	Strong
	Good
	Warn
	Bad
	Accent
	// Second and Third tell other kinds of data from that in Accent, and judge nothing.
	Second
	Third
	Key
	// The badges have a background.
	Chosen
	GoodBadge
	WarnBadge
	BadBadge
	UnknownBadge
	count
)

// Span is text in one tone. It is escaped when it is drawn.
type Span struct {
	Text string
	Tone Tone
}

// Of puts text in the tone.
func (t Tone) Of(text string) Span { return Span{text, t} }

// Sprintf puts formatted text in the tone.
func (t Tone) Sprintf(format string, args ...any) Span { return Span{fmt.Sprintf(format, args...), t} }

// Palette paints spans. A nil one leaves them plain.
type Palette [count]lipgloss.Style

// Colours returns the palette of a colour terminal.
func Colours() *Palette {
	const red, green, yellow, magenta, cyan = lipgloss.Color("1"), lipgloss.Color("2"), lipgloss.Color("3"), lipgloss.Color("5"), lipgloss.Color("6")
	const lightBlue = lipgloss.Color("12") // the dark one is hard to read on black
	renderer := lipgloss.NewRenderer(io.Discard)
	renderer.SetColorProfile(termenv.ANSI)
	plain := renderer.NewStyle()
	bold := plain.Bold(true)
	badge := bold.Reverse(true)
	return &Palette{
		Dim: plain.Faint(true), Strong: bold,
		Good: plain.Foreground(green), Warn: plain.Foreground(yellow), Bad: bold.Foreground(red),
		Accent: plain.Foreground(cyan), Second: plain.Foreground(magenta), Third: plain.Foreground(lightBlue), Key: bold.Foreground(cyan),
		Chosen: badge.Foreground(cyan), GoodBadge: badge.Foreground(green), WarnBadge: badge.Foreground(yellow),
		BadBadge: badge.Foreground(red), UnknownBadge: badge.Foreground(magenta),
	}
}

// Paint returns the span with the codes for its tone.
func (p *Palette) Paint(span Span) string {
	if p == nil || span.Tone == Plain || span.Text == "" {
		return span.Text
	}
	return p[span.Tone].Render(span.Text)
}
