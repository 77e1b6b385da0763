package tui

import (
	"context"
	"errors"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

const (
	missedPolls = 3
	keptRates   = 200
	// rateWindow is the polls over which a rate is taken. DataNodes' totals arrive only with their heartbeats.
	rateWindow = 3
)

// snapshot is what one poll learns from the active NameNode.
type snapshot struct {
	at       time.Time
	status   wire.ClusterStatus
	nodes    []*wire.NodeStatus
	balancer wire.BalancerStatus
	// events are the new ones. Only administrators get any.
	events       []wire.Event
	eventsDenied bool
}

func (s *snapshot) known() bool { return !s.at.IsZero() }

func takeSnapshot(ctx context.Context, dfs Cluster, lastEvent wire.EventID) (s snapshot, err error) {
	if s.status, err = dfs.Status(ctx); err != nil {
		return s, err
	}
	s.at = time.Now()
	nodes, err := dfs.AllNodes(ctx)
	if err != nil {
		return s, err
	}
	s.nodes = pointers(nodes)
	if s.balancer, err = dfs.Balancer(ctx); err != nil {
		return s, err
	}
	s.events, err = dfs.Events(ctx, lastEvent)
	if s.eventsDenied = errors.Is(err, wire.Denied); s.eventsDenied {
		err = nil
	}
	return s, err
}

// poller repeats a request, one at a time.
type poller struct {
	busy, again bool
	timer       task
}

// poll asks now or, if it is asking already, straight afterwards.
func poll[T any](a *app, p *poller, prepare func() func(context.Context) (T, error), take func(T, error) tea.Cmd) tea.Cmd {
	if p.again = p.busy; p.busy {
		return nil
	}
	p.busy = true
	timer := p.timer.start(a.ctx)
	return ask(a.ctx, askTimeout, prepare(), func(result T, err error) tea.Cmd {
		p.busy = false
		if p.again {
			return tea.Batch(take(result, err), poll(a, p, prepare, take))
		}
		return tea.Batch(take(result, err), after(a.Refresh, unlessEnded(timer, func() tea.Cmd {
			if a.paused {
				return nil
			}
			return poll(a, p, prepare, take)
		})))
	})
}

// refresh polls at once. The members are asked apart, because they answer when no NameNode is active.
func (a *app) refresh() tea.Cmd {
	return tea.Batch(poll(a, &a.clusterPoller, func() func(context.Context) (snapshot, error) {
		lastEvent := a.events.lastID()
		return func(ctx context.Context) (snapshot, error) { return takeSnapshot(ctx, a.dfs, lastEvent) }
	}, a.takeSnapshot), poll(a, &a.memberPoller, func() func(context.Context) (client.Group, error) {
		return a.dfs.Members
	}, a.ha.takeMembers))
}

func (a *app) takeSnapshot(s snapshot, err error) tea.Cmd {
	if a.pollError = err; err != nil {
		return nil
	}
	a.snapshot = s
	a.rates.add(&s)
	a.overview.take(s.status.Problems)
	a.nodes.remember()
	a.nodes.arrange()
	a.balancer.arrange()
	a.events.add(s.events)
	if !a.uncertainSince.IsZero() && s.at.After(a.uncertainSince) {
		a.notify(a.notice.Tone.Of("Outcome unknown. The figures are current again: look before you try again."))
	}
	return a.screen().follow()
}

// age is the time since the last snapshot or, without one, since the start.
func (a *app) age() time.Duration {
	if a.snapshot.known() {
		return time.Since(a.snapshot.at)
	}
	return time.Since(a.started)
}

func (a *app) stale() bool {
	if !a.snapshot.known() && a.pollError != nil {
		return true
	}
	return a.age() > a.freshFor()
}

// freshFor is how long figures pass for current.
func (a *app) freshFor() time.Duration { return missedPolls*a.Refresh + time.Second }

// rates derives changes per second from running totals.
type rates struct {
	recent             []sample
	read, write, calls []float64
	// repair is the blocks a second that get their last missing copy, and balance the bytes that the balancer moves.
	repair, balance float64
}

type sample struct {
	at                 time.Time
	active             wire.NodeName
	traffic            wire.Traffic
	calls, under, left int64
}

func (r *rates) add(s *snapshot) {
	now := sample{s.at, s.status.Active, s.status.Traffic, s.status.Calls, s.status.Blocks.UnderReplicated, s.balancer.Left}
	if n := len(r.recent); n > 0 && (r.recent[n-1].active != now.active || r.recent[n-1].calls > now.calls) {
		r.recent, r.repair, r.balance = nil, 0, 0 // the totals began again
	}
	r.recent = append(last(r.recent, rateWindow), now)
	then := r.recent[0]
	seconds := now.at.Sub(then.at).Seconds()
	if seconds <= 0 {
		return
	}
	rate := func(from, to int64) float64 { return float64(max(to-from, 0)) / seconds }
	r.read = append(last(r.read, keptRates), rate(then.traffic.Read, now.traffic.Read))
	r.write = append(last(r.write, keptRates), rate(then.traffic.Written, now.traffic.Written))
	r.calls = append(last(r.calls, keptRates), rate(then.calls, now.calls))
	r.repair, r.balance = rate(now.under, then.under), rate(now.left, then.left)
}

func last[T any](items []T, count int) []T { return items[max(len(items)-max(count, 0), 0):] }

// timeFor is how long an amount takes at a rate above zero.
func timeFor(amount int64, perSecond float64) time.Duration {
	const longest = 1e9 // seconds, which a Duration can hold
	return time.Duration(min(float64(amount)/perSecond, longest)+1) * time.Second
}

// pointers makes large items cheap to sort.
func pointers[T any](items []T) []*T {
	all := make([]*T, len(items))
	for i := range items {
		all[i] = &items[i]
	}
	return all
}
