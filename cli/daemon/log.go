package daemon

import (
	"log/slog"
	"math"

	"dfsctl/cli/internal/settings"
	"dfsctl/cli/shell"
)

// silent is above every level.
const silent = slog.Level(math.MaxInt32)

// logs is a logger whose level and format can change while it is in use: it has a handler for each
// format, and all but one are silent.
type logs struct {
	*slog.Logger
	env                  *shell.Env
	textLevel, jsonLevel slog.LevelVar
}

func newLogs(env *shell.Env) *logs {
	l := &logs{env: env}
	l.Logger = slog.New(slog.NewMultiHandler(
		slog.NewTextHandler(env.Stderr, &slog.HandlerOptions{Level: &l.textLevel}),
		slog.NewJSONHandler(env.Stderr, &slog.HandlerOptions{Level: &l.jsonLevel}),
	))
	l.follow(settings.Default())
	return l
}

// follow takes the level and format from settings, unless --quiet or --json says otherwise.
func (l *logs) follow(conf *settings.Settings) {
	var level slog.Level
	_ = level.UnmarshalText([]byte(conf.LogLevel)) // checked when it was read
	if l.env.Quiet {
		level = max(level, slog.LevelWarn)
	}
	used, unused := &l.textLevel, &l.jsonLevel
	if l.env.JSON || conf.LogFormat == "json" {
		used, unused = unused, used
	}
	used.Set(level) // first, so that no line is lost between the two
	unused.Set(silent)
}

// logExit keeps a JSON log to JSON, by logging the error that the shell would print as a bare line.
func (l *logs) logExit(err error) error {
	if _, bare := err.(shell.ExitCode); err == nil || bare || l.jsonLevel.Level() == silent { //nolint:errorlint // only a bare code has no message
		return err
	}
	l.Error("exiting", "error", err)
	return shell.CodeOf(err)
}
