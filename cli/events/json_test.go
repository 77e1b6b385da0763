package events

import (
	"testing"

	"dfsctl/cli/internal/golden"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

func TestEvents(t *testing.T) {
	golden.JSON(t, func(env *shell.Env, event wire.Event) { printEvents(env.Job(t.Context()), []wire.Event{event}) })
}
