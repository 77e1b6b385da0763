package load

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"dfsctl/wire"
)

func watched(t testing.TB) *Meter {
	m := new(Meter)
	if err := m.add(newSample(wire.Identity{Name: "admin", Role: wire.RoleAdmin})); err != nil {
		t.Fatal(err)
	}
	return m
}

func countCall(m *Meter, source wire.Source) {
	if stopwatch := m.Start(); stopwatch.Running() {
		m.Count(source, wire.Work{Calls: 1, CallTime: stopwatch.Elapsed()})
	}
}

func TestCountingAllocatesNothingHoweverManyNamesThereAre(t *testing.T) {
	m, block := watched(t), wire.BlockID(0)
	count := func() {
		block++
		countCall(m, wire.Source{User: "ann", Host: "10.0.0.7", Path: "/data", Block: block})
	}
	for range 10 * maxRows {
		count()
	}
	if allocations := testing.AllocsPerRun(100*maxRows, count); allocations > 0 {
		t.Errorf("%v allocations for each call", allocations)
	}
}

func TestALongPathIsKeptAsADirectoryAboveIt(t *testing.T) {
	long := strings.Repeat("/name", 1000)
	if short := Shorten(long); len(short) > maxPathBytes || !strings.HasPrefix(long, short+"/") || short == "" {
		t.Errorf("got %q", short)
	}
}

func TestUsersWhoWatchCannotShutOutAnAdministrator(t *testing.T) {
	var m Meter
	var err error
	for i := 0; err == nil && i <= maxRoleSamples; i++ {
		err = m.add(newSample(wire.Identity{Name: fmt.Sprint(i), Role: wire.RoleUser}))
	}
	if admin := m.add(newSample(wire.Identity{Name: "admin", Role: wire.RoleAdmin})); !errors.Is(err, wire.Overloaded) || admin != nil {
		t.Errorf("one user too many gets %v, and an administrator %v", err, admin)
	}
}

func BenchmarkCount(b *testing.B) {
	for name, m := range map[string]*Meter{"unwatched": new(Meter), "watched": watched(b)} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					countCall(m, wire.Source{User: "ann", Host: "10.0.0.7", Path: "/user/ann/logs/2026/01/part-00017"})
				}
			})
		})
	}
}
