package daemon

import (
	"context"
	"os"
	"slices"
	"strings"

	"dfsctl/cli/internal/settings"
)

// liveKeys are the settings that a running node takes up.
var liveKeys = []string{"log_level", "log_format", "profiling"}

// volumesKey needs no restart either, but a signal alone formats nothing and drops nothing.
const volumesKey = "volumes"

// reloaded is the outcome of the last reading of a node's settings.
type reloaded struct {
	// conf is the last that was valid. Only its liveKeys are in force.
	conf         *settings.Settings
	failed       bool
	awaitRestart []string
}

func (p *process) reloadOn(ctx context.Context, hangups <-chan os.Signal, assignments []string) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-hangups:
			p.supervisor.reloading(func() { p.reload(assignments) })
		}
	}
}

// reread accepts only a file that the node could also start with.
func (p *process) reread(assignments []string) (*settings.Settings, error) {
	conf, err := settings.Load(p.Conf.File, assignments)
	if err == nil {
		_, err = p.Configure(conf)
	}
	return conf, err
}

func (p *process) listedVolumes(assignments []string) ([]string, error) {
	conf, err := p.reread(assignments)
	if err != nil {
		return nil, err
	}
	return conf.Volumes, nil
}

func (p *process) reload(assignments []string) {
	file, last := p.Conf.File, *p.reloaded.Load()
	next, err := p.reread(assignments)
	if err != nil {
		last.failed = true
		p.reloaded.Store(&last)
		p.log.Error("the settings were not reloaded, and nothing has changed", "error", err)
		return
	}

	var applied, awaitRestart, policy []string
	for _, key := range next.ChangedSince(last.conf) {
		switch {
		case key.Scope != settings.Local:
			policy = append(policy, key.Name)
		case slices.Contains(liveKeys, key.Name):
			applied = append(applied, key.Assignment())
		case key.Name == volumesKey:
			p.log.Info("volumes has changed; `dfsctl node adopt` takes a new folder into use, and `dfsctl node drain-volume` gives one up")
		}
	}
	for _, key := range next.ChangedSince(p.Conf) {
		if key.Scope == settings.Local && !slices.Contains(liveKeys, key.Name) && key.Name != volumesKey {
			awaitRestart = append(awaitRestart, key.Name)
		}
	}
	p.reloaded.Store(&reloaded{conf: next, awaitRestart: awaitRestart})
	p.log.follow(next)
	if len(policy) > 0 {
		p.log.Warn("a file has no effect on cluster policy; see `dfsctl config set`", "keys", strings.Join(policy, " "))
	}
	if len(awaitRestart) > 0 {
		p.log.Warn("some changes need a restart", "keys", strings.Join(awaitRestart, " "))
	}
	p.log.Info("reloaded the settings", "file", file, "applied", strings.Join(applied, " "))
}
