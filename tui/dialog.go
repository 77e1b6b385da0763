package tui

import (
	"context"
	"errors"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"dfsctl/tui/draw"
	"dfsctl/tui/text"
	"dfsctl/tui/tone"
	"dfsctl/wire"
)

const (
	// actionTimeout is the longest that an action or its preview, which may check every file, may take, however well it progresses.
	actionTimeout = time.Hour
	keptCommands  = 100
)

var caret = tone.Key.Of("_")

// Plan is a change, worked out from fresh facts, that waits for the user's consent.
type Plan struct {
	Question string
	// Effects say what will happen, and Warnings what may be regretted.
	Effects, Warnings []string
	// Command is the words, after dfsctl, of the command that does the same.
	Command []string
	// Word must be typed to confirm a dangerous plan. Without one, y confirms.
	Word string
	// Do makes the change, and says what came of it.
	Do func(context.Context) (string, error)
}

// dialog asks for a value, or for consent to a plan.
type dialog struct {
	app   *app
	title string
	typed string
	// accept takes the value that is asked for. It is nil when consent is.
	accept func(value string) (tea.Cmd, error)

	preview task
	plan    *Plan
	// then follows a plan that was carried out.
	then    step
	problem error
}

// prompt asks for a value, starting from one.
func (a *app) prompt(title, value string, accept func(string) (tea.Cmd, error)) tea.Cmd {
	a.dialog = &dialog{app: a, title: title, typed: value, accept: accept}
	return nil
}

// propose opens a dialog, which fetches its own preview.
func (a *app) propose(title string, preview func(context.Context) (Plan, error)) tea.Cmd {
	d := &dialog{app: a, title: title, then: just(func() {})}
	a.dialog = d
	return ask(d.preview.start(a.ctx), actionTimeout, preview, func(plan Plan, err error) tea.Cmd {
		if d.problem = err; err == nil {
			d.plan = &plan
		}
		return nil
	})
}

// proposeThen is propose, with a step for when the plan has succeeded.
func (a *app) proposeThen(title string, preview func(context.Context) (Plan, error), then step) tea.Cmd {
	cmd := a.propose(title, preview)
	a.dialog.then = then
	return cmd
}

func (a *app) proposeExtra(extra Extra) tea.Cmd {
	selected := a.selectedNode()
	return a.propose(text.Capitalize(extra.Help), func(ctx context.Context) (Plan, error) { return extra.Preview(ctx, selected) })
}

func (d *dialog) close() {
	d.preview.stop()
	d.app.dialog = nil
}

func (d *dialog) press(k tea.KeyMsg) tea.Cmd {
	switch {
	case k.Type == tea.KeyEsc:
		d.close()
	case d.accept != nil && k.Type == tea.KeyEnter:
		d.close()
		cmd, err := d.accept(d.typed)
		if d.problem = err; err != nil {
			d.app.dialog = d
		}
		return cmd
	case d.accept != nil:
		d.typed, d.problem = edit(d.typed, k), nil
	case k.Paste, d.plan == nil: // consent is typed, to a plan that has been seen
	case d.plan.Word == "":
		switch k.String() {
		case "y":
			return d.execute()
		case "n", "q":
			d.close()
		}
	case k.Type == tea.KeyEnter && d.typed == d.plan.Word:
		return d.execute()
	default:
		d.typed = edit(d.typed, k)
	}
	return nil
}

func (d *dialog) execute() tea.Cmd {
	a := d.app
	d.close()
	a.notify(tone.Accent.Of(d.title + ": working..."))
	a.underWay = append(a.underWay, d.plan)
	return ask(a.ctx, actionTimeout, d.plan.Do, func(result string, err error) tea.Cmd {
		a.underWay = slices.DeleteFunc(a.underWay, func(p *Plan) bool { return p == d.plan })
		var then tea.Cmd
		switch {
		case err == nil:
			a.notify(tone.Good.Of(result))
			then = d.then()
		case errors.Is(err, wire.NoAnswer) || errors.Is(err, context.DeadlineExceeded):
			a.notify(tone.Warn.Sprintf("Outcome unknown, checking: %v", err))
			a.uncertainSince = time.Now()
		default:
			a.notify(tone.Bad.Sprintf("Not done: %v", err))
		}
		a.history = append(last(a.history, keptCommands), ranCommand{time.Now(), d.plan.Command, a.notice})
		return tea.Batch(then, a.refresh())
	})
}

func (d *dialog) draw(c *draw.Canvas) {
	t, flush := tone.Accent, tone.Span{}
	if d.plan != nil && d.plan.Word != "" {
		t = tone.Bad
	}
	title := cell(tone.Strong, d.title)
	if d.accept == nil {
		title = append(title, tone.Dim.Of(" on "), tone.Strong.Of(d.app.Name))
	}
	c.Rule(t, title...)
	// The last row always fits, however much there is to say.
	body, ask := c.Part(c.Free()-2), draw.Line{}
	switch plan := d.plan; {
	case d.accept != nil:
		body.Wrap(tone.Key.Of("> "), tone.Plain.Of(d.typed+caret.Text), 0)
		ask = hints([]binding{on("Enter", "go on", nil), on("Ctrl-U", "clear", nil)})
	case plan != nil:
		body.Wrap(flush, tone.Strong.Of(plan.Question), 3)
		for _, warning := range plan.Warnings {
			body.Wrap(flush, tone.Warn.Of(warning), 3)
		}
		for _, effect := range plan.Effects {
			body.Wrap(flush, tone.Plain.Of(effect), 3)
		}
		d.app.drawCommand(body, tone.Dim, plan.Command)
		ask = draw.Line{tone.Plain.Of("Press "), tone.Key.Of("y"), tone.Plain.Of(" to go ahead")}
		if plan.Word != "" {
			ask = draw.Line{tone.Plain.Of("Type "), tone.Key.Of(plan.Word), tone.Plain.Of(", then Enter: " + d.typed), caret}
		}
	case d.problem == nil:
		body.Add(tone.Dim.Of("Working out the effect..."))
	}
	if d.problem != nil {
		body.Wrap(flush, tone.Bad.Of(d.problem.Error()), 0)
	}
	c.Append(body, 0)
	c.Add()
	c.Spread(ask, hints([]binding{on("Esc", "cancel", nil)}))
}

// unknownOutcomes is an error for each action that the user did not wait for.
func (a *app) unknownOutcomes() error {
	var all []error
	for _, plan := range a.underWay {
		if len(plan.Command) > 0 {
			all = append(all, wire.NoAnswer.Errorf("`%s` was under way, and may have taken effect; check before trying again", a.commandLine(plan.Command)))
		}
	}
	return errors.Join(all...)
}

// confirmWord returns name as the word that confirms, or otherwise if it is hard to type.
func confirmWord(name, otherwise string) string {
	const longest = 32
	for _, r := range name {
		if r <= ' ' || r > '~' {
			return otherwise
		}
	}
	if name == "" || len(name) > longest {
		return otherwise
	}
	return name
}

// ready is the preview of a plan that needs no facts.
func ready(plan Plan) func(context.Context) (Plan, error) {
	return func(context.Context) (Plan, error) { return plan, nil }
}
