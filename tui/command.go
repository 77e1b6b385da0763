package tui

import (
	"slices"
	"strings"
	"time"

	"dfsctl/tui/draw"
	"dfsctl/tui/text"
	"dfsctl/tui/tone"
)

// ranCommand is an action that was confirmed.
type ranCommand struct {
	at      time.Time
	words   []string
	outcome tone.Span
}

func (a *app) shownCommand() []string {
	if a.page != nil && a.page.command != nil {
		return a.page.command
	}
	return a.screen().command()
}

// commandLine makes a command's words into a line that can be pasted.
func (a *app) commandLine(words []string) string {
	line := slices.Concat([]string{"dfsctl"}, words, a.Flags)
	for i, word := range line {
		line[i] = text.Quote(word)
	}
	return strings.Join(line, " ")
}

// drawCommand is commandLine in as many rows as it needs. Each but the last ends in a backslash,
// so that pasting them never runs a command with half a path.
func (a *app) drawCommand(c *draw.Canvas, t tone.Tone, words []string) {
	if len(words) == 0 {
		return
	}
	fits := func(row string) bool { return c.Measure(plain(row)) <= c.Width-len(` \`) }
	row := "$ dfsctl"
	for _, word := range slices.Concat(words, a.Flags) {
		if whole := row + " " + text.Quote(word); fits(whole) {
			row = whole
			continue
		}
		c.Add(t.Of(row + ` \`))
		piece := ""
		for char := range strings.SplitSeq(word, "") {
			if !fits(text.Quote(piece + char)) {
				c.Add(t.Of(text.Quote(piece) + `\`))
				piece = ""
			}
			piece += char
		}
		row = text.Quote(piece)
	}
	c.Add(t.Of(row))
}

func (a *app) showCommands() {
	words := a.shownCommand()
	a.page = &page{title: "Commands", command: words, fill: func(c *draw.Canvas) {
		c.Add(tone.Dim.Of("This screen:"))
		a.drawCommand(c, tone.Plain, words)
		for _, ran := range slices.Backward(a.history) {
			c.Add()
			c.Wrap(tone.Dim.Of(ran.at.Format(time.TimeOnly)+"  "), ran.outcome, 0)
			a.drawCommand(c, tone.Plain, ran.words)
		}
	}}
}
