//go:build linux

package processes

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"time"
)

const longestFault = 6 * time.Second

// meanGaps part the faults of the rounds in turn: short ones make them overlap, and long ones let work be done.
var meanGaps = []time.Duration{1500 * time.Millisecond, 3 * time.Second, 4 * time.Second}

// fault is a kind of harm. Its begin returns what it did, or "" if it found nothing to harm, and how that ends.
type fault struct {
	name  string
	begin func(s *saboteur, ctx context.Context, random *rand.Rand) (what string, end func())
}

var (
	anywhere = []fault{
		{"kill one", (*saboteur).killOne},
		{"kill several", (*saboteur).killSeveral},
		{"kill all", (*saboteur).killEveryone},
		{"kill the gateway and the mount", (*saboteur).killProxies},
		{"freeze", (*saboteur).freeze},
		{"damage in use", (*saboteur).damageInUse},
		{"damage at rest", (*saboteur).damageAtRest},
		{"damage an image", (*saboteur).damageImage},
	}
	partitions = []fault{
		{"isolate", (*saboteur).isolate},
		{"split", (*saboteur).split},
		{"cut one way", (*saboteur).cutOneWay},
	}
)

// saboteur harms a cluster as its seed says.
type saboteur struct {
	*cluster
	random *rand.Rand
	// deck is the kinds that are still to come before any comes again.
	deck []fault
	// victim is the round's only DataNode whose files are damaged, so that every block keeps a sound copy or enough fragments.
	victim     *node
	rounds     int
	done       map[string]int
	stage      stage
	finalizing sync.WaitGroup
}

func (s *saboteur) count() (total int) {
	for _, n := range s.done {
		total += n
	}
	return total
}

func (s *saboteur) draw() fault {
	if s.stage == mixed && s.random.IntN(3) == 0 {
		return swapRelease
	}
	if len(s.deck) == 0 {
		if s.deck = slices.Clone(anywhere); s.network.bridged {
			s.deck = append(s.deck, partitions...)
		}
		s.deck = shuffled(s.random, s.deck)
	}
	drawn := s.deck[0]
	s.deck = s.deck[1:]
	return drawn
}

type event struct {
	at time.Duration
	do func()
}

func (s *saboteur) upTo(d time.Duration) time.Duration {
	return time.Duration(s.random.Int64N(int64(d)))
}

func timeOfDay() string { return time.Now().Format("15:04:05.000") }

// run begins faults for period, and has ended them all when it returns.
func (s *saboteur) run(ctx context.Context, period time.Duration) {
	var plan []event
	if s.stage == finalizing {
		plan = s.planUpgrade(ctx, period)
	}
	s.victim = pick(s.random, s.dataNodes)
	meanGap := meanGaps[s.rounds%len(meanGaps)]
	s.rounds++
	for at := s.upTo(meanGap); at < period; at += s.upTo(2 * meanGap) {
		// A source of its own keeps what one fault finds from changing the others.
		f, random := s.draw(), rand.New(rand.NewPCG(s.random.Uint64(), 0))
		until := min(at+s.upTo(min(2*meanGap, longestFault)), period)
		var what string
		var end func()
		plan = append(plan, event{at, func() {
			if what, end = f.begin(s, ctx, random); what != "" {
				s.done[f.name]++
				s.t.Logf("%s %s for %v: %s", timeOfDay(), f.name, (until - at).Round(time.Millisecond), what)
			}
		}}, event{until, func() { end() }})
	}
	slices.SortStableFunc(plan, func(a, b event) int { return cmp.Compare(a.at, b.at) })
	began := time.Now()
	for _, e := range plan {
		select {
		case <-ctx.Done():
			s.t.Fatal(context.Cause(ctx))
		case <-time.After(e.at - time.Since(began)):
			e.do()
		}
	}
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func shuffled[T any](random *rand.Rand, all []T) []T {
	random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all
}

// target is the active NameNode half of the time.
func (s *saboteur) target(ctx context.Context, random *rand.Rand) *node {
	n := pick(random, s.nodes())
	if random.IntN(2) == 0 {
		return s.active(ctx, n)
	}
	return n
}

func killFor(nodes ...*node) (what string, end func()) {
	kill(nodes...)
	return fmt.Sprint(nodes), func() { start(nodes...) }
}

func (s *saboteur) killOne(ctx context.Context, random *rand.Rand) (string, func()) {
	return killFor(s.target(ctx, random))
}

func (s *saboteur) killSeveral(_ context.Context, random *rand.Rand) (string, func()) {
	return killFor(shuffled(random, s.nodes())[:2+random.IntN(3)]...)
}

func (s *saboteur) killEveryone(context.Context, *rand.Rand) (string, func()) {
	return killFor(s.nodes()...)
}

func (s *saboteur) killProxies(context.Context, *rand.Rand) (string, func()) {
	return killFor(s.proxies...)
}

func (s *saboteur) freeze(ctx context.Context, random *rand.Rand) (string, func()) {
	n := s.target(ctx, random)
	if n.process == nil {
		return "", func() {}
	}
	send(syscall.SIGSTOP, n)
	return n.name, func() { send(syscall.SIGCONT, n) }
}

func (s *saboteur) hostsBut(n *node) (hosts []host) {
	for _, other := range s.nodes() {
		if other != n {
			hosts = append(hosts, other.host)
		}
	}
	return hosts
}

func (s *saboteur) cutBothWays(a, b []host) (what string, end func()) {
	there, back := s.network.cut(a, b), s.network.cut(b, a)
	return fmt.Sprint(a, " from ", b), func() {
		there()
		back()
	}
}

// isolate cuts a node off from the others. Clients still reach it, and may be told what is no longer true.
func (s *saboteur) isolate(ctx context.Context, random *rand.Rand) (string, func()) {
	n := s.target(ctx, random)
	return s.cutBothWays([]host{n.host}, s.hostsBut(n))
}

func (s *saboteur) split(_ context.Context, random *rand.Rand) (string, func()) {
	hosts := shuffled(random, append(s.hostsBut(nil), s.network.clients))
	n := 1 + random.IntN(len(hosts)/2)
	return s.cutBothWays(hosts[:n], hosts[n:])
}

func (s *saboteur) cutOneWay(ctx context.Context, random *rand.Rand) (string, func()) {
	n := s.target(ctx, random)
	others := shuffled(random, append(s.hostsBut(n), s.network.clients))
	from, to := []host{n.host}, others[:1+random.IntN(len(others))]
	if random.IntN(2) == 0 {
		from, to = to, from
	}
	return fmt.Sprint(from, " to ", to), s.network.cut(from, to)
}
