package tui

import (
	"context"
	"slices"
	"testing"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/client"
	"dfsctl/wire/wait"
)

func busyUsers() map[client.LoadGrouping][]client.LoadRow {
	ann := client.LoadRow{Calls: 41, Transfers: 2600, Read: 328 << 20, Latency: 50 * time.Microsecond, TransferLatency: 40 * time.Microsecond, User: "ann", Path: "/data/a.parquet"}
	bob := client.LoadRow{Calls: 612, Transfers: 600, Written: 2400 << 10, Latency: 1200 * time.Microsecond, TransferLatency: 900 * time.Microsecond, User: "bob", Path: "/logs"}
	named := func(first, second string) []client.LoadRow {
		ann.Name, bob.Name = first, second
		return []client.LoadRow{ann, bob}
	}
	return map[client.LoadGrouping][]client.LoadRow{
		client.ByUser: named("ann", "bob"), client.ByHost: named("192.0.2.7", "192.0.2.8"), client.ByPath: named(ann.Path, bob.Path), client.ByNode: named("dn1", "nn1"),
	}
}

func (f *fake) Load(ctx context.Context, window time.Duration) (Load, error) {
	count := func(by int) (Load, error) {
		return answer(f, func() Load {
			f.sampling += by
			return Load{f.load, f.caps, f.unseen}
		})
	}
	_, _ = count(+1)
	wait.Sleep(ctx, window)
	return count(-1)
}

func (f *fake) Caps(context.Context) (wire.Caps, error) {
	return answer(f, func() wire.Caps { return f.caps })
}

func (f *fake) SetCap(_ context.Context, r wire.SetCapRequest) (wire.Cap, error) {
	return wire.Cap{User: r.User, Calls: *r.Calls, Bandwidth: *r.Bandwidth}, f.change("cap", r.User, *r.Calls, *r.Bandwidth)
}

func TestTopSamplesOnlyWhileItIsWatched(t *testing.T) {
	sit(t, healthy, Options{}, func(s *session) {
		for _, step := range []struct {
			keys    string
			samples int
		}{{"1", 0}, {"8", 1}, {"8 r r g", 1}, {"p", 0}, {"p", 1}, {"2", 0}} {
			s.press(step.keys)
			s.wait(2*DefaultRefresh + time.Second/4)
			if got, _ := answer(s.dfs, func() int { return s.dfs.sampling }); got != step.samples {
				s.Fatalf("after %q, %d samples are being taken, want %d", step.keys, got, step.samples)
			}
		}
	})
}

func TestTopKeepsAnIdleUserForAWhileAndACappedOneForGood(t *testing.T) {
	sit(t, degradedCluster, Options{Screen: Top}, func(s *session) {
		s.wait(DefaultRefresh)
		s.sees("Calls 653/s", "Read 328 MiB/s", "> ann", "eve (capped)", "The work of dn31 is missing")
		s.alter(func(f *fake) { f.load[client.ByUser] = slices.Clone(f.load[client.ByUser][1:]) })
		s.sees("> ann", "Idle.", "Read 0 B/s")
		s.wait(lingering * DefaultRefresh)
		s.sees("ann is no longer listed", "eve (capped)")
		s.press("L")
		s.lacks("How many")
	})
}

func TestTopLeadsToAPathAndCapsItsBusiestUser(t *testing.T) {
	sit(t, healthy, Options{Screen: Top}, func(s *session) {
		s.wait(DefaultRefresh)
		s.press("gg j L 0 Enter")
		s.sees("may bob make", "a limit is at least 1")
		s.press("Clear NONE Enter 100Mb Enter")
		s.sees("could mean bits or bytes")
		s.press("Clear 1M Enter y")
		s.changed("cap bob 0 1048576")
		s.press("Enter")
		s.sees("[3 Files]", "web.log")
	})
}
