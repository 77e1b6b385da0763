// Package faults breaks a cluster in one process, as a seed dictates, and mends it again.
//
// The faults stay within what the promises cover. Any number of crashes, power cuts, full, slow or
// failing disks, network faults and clock jumps may come at once. What destroys synced bytes has a budget:
//
//   - Either one DataNode may rot and lose its disk, again and again, or the scheduler's own files may
//     rot on all their holders but one, or in as many fragments as they have parity. A run never has both,
//     so every block keeps a good copy or enough fragments.
//   - One member at a time may lose its directory, if there are three voters. It is then replaced.
package faults

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"dfsctl/test/cluster"
	"dfsctl/test/cluster/memnet"
	"dfsctl/test/reliability/workload"
	"dfsctl/wire"
)

// Plan is all that a seed decides before the cluster starts.
type Plan struct {
	// Cluster has its network in memory.
	Cluster cluster.Options
	// Period is the time in which faults begin.
	Period time.Duration
	// Timeout is the clients'.
	Timeout time.Duration
	// Codes are for the workload's directories. The first, if there is any, fits the cluster.
	Codes []wire.ErasureCode

	seed              uint64
	policy            wire.Policy
	latency, syncTime time.Duration
	// rotten is the one DataNode that may lose bytes, or empty if the budget goes to the scheduler's files.
	rotten wire.NodeName
	events []event
}

// event is one fault. Its own seed chooses the victims.
type event struct {
	kind
	at, lasts time.Duration
	seed      uint64
}

// kind is a fault, or something that an operator does. strike returns when it is over and mended.
type kind struct {
	weight int
	strike func(*fault)
}

var kinds = []kind{
	{5, (*fault).crash},
	{5, (*fault).cutPower},
	{3, (*fault).cutAllPower},
	{1, (*fault).restart},
	{3, (*fault).fillDisk},
	{4, (*fault).failDisk},
	{2, (*fault).slowDisk},
	{4, (*fault).rot},
	{1, (*fault).loseDisk},
	{3, (*fault).isolate},
	{3, (*fault).splitMembers},
	{3, (*fault).partition},
	{2, (*fault).delay},
	{4, (*fault).cutConnections},
	{1, (*fault).flipBitsInTransit},
	{2, (*fault).jumpClock},
	{2, (*fault).failOver},
	{2, (*fault).checkpoint},
	{2, (*fault).changeMembers},
	{2, (*fault).drain},
	{2, (*fault).balance},
}

// NewPlan must be called in the synctest bubble in which the cluster will run.
func NewPlan(seed uint64) Plan {
	d := dice{rand.New(rand.NewPCG(seed, 0))}
	p := Plan{
		seed: seed, Period: 5 * time.Second, Timeout: d.between(time.Second, 8*time.Second), policy: d.policy(),
		latency: d.between(100*time.Microsecond, 5*time.Millisecond), syncTime: d.between(100*time.Microsecond, 10*time.Millisecond),
	}
	if d.oneIn(200) { // long enough for the timers that no setting shortens, such as those for a hung disk
		p.Period = 150 * time.Second
	}
	p.Cluster = cluster.Options{
		DataNodes: pick(d, []int{3, 3, 4, 4, 5}), Racks: 1 + d.IntN(3), Volumes: 1 + d.IntN(2), Policy: func(policy *wire.Policy) { *policy = p.policy },
		Memory: memnet.New(rand.New(rand.NewPCG(seed, 1)), p.latency),
	}
	if !d.oneIn(5) {
		p.Cluster.JournalNodes = d.IntN(2)
		p.Cluster.Standbys = 2 - p.Cluster.JournalNodes
	}
	if !d.oneIn(3) {
		p.rotten = wire.NodeName(fmt.Sprint("dn", 1+d.IntN(p.Cluster.DataNodes)))
	}
	// Each run leaves out half the kinds, so that the others meet more often.
	var urn []kind
	for len(urn) == 0 {
		for _, k := range kinds {
			urn = append(urn, slices.Repeat([]kind{k}, k.weight*d.IntN(2))...)
		}
	}
	for range 5 + d.IntN(14) {
		at := time.Duration(d.Int64N(int64(p.Period)))
		p.events = append(p.events, event{pick(d, urn), at, d.between(p.Period/100, p.Period*2/3), d.Uint64()})
	}
	if d.oneIn(5) {
		p.Cluster.Level = wire.Level1
		p.events = append(p.events, event{kind{strike: (*fault).finalize}, time.Duration(d.Int64N(int64(p.Period / 2))), 0, d.Uint64()})
	}
	if seed%2 == 0 {
		p.useCodes(d)
	}
	if d.oneIn(2) { // so that packs fill up, and are compacted
		p.Cluster.PackBytes = 32 << 10 << d.IntN(4)
	}
	if d.oneIn(3) {
		p.events = append(p.events, event{kind{strike: (*fault).stall}, time.Duration(d.Int64N(int64(p.Period))), d.between(p.Period/10, p.Period*2/3), d.Uint64()})
	}
	if d.oneIn(2) { // so that faults and changes come between the pages of a report
		p.Cluster.ReportPage = 1 << d.IntN(4)
	}
	slices.SortFunc(p.events, func(a, b event) int { return cmp.Compare(a.at, b.at) })
	return p
}

// useCodes gives the plan codes, of which not all need fit, often a second tier, and often a fault that is aimed at fragments.
func (p *Plan) useCodes(d dice) {
	c := &p.Cluster
	if c.DataNodes == 3 && c.Racks == 2 { // no code could outlast the larger rack
		c.DataNodes++
	}
	racks := map[string]int{}
	for i := range c.DataNodes {
		racks[fmt.Sprint(i%c.Racks)]++
	}
	for _, code := range []wire.ErasureCode{{Data: 2, Parity: 1}, {Data: 2, Parity: 2}, {Data: 3, Parity: 1}, {Data: 3, Parity: 2}} {
		if workload.Fits(code, racks) || len(p.Codes) > 0 && d.oneIn(3) {
			p.Codes = append(p.Codes, code)
		}
	}
	if d.oneIn(2) {
		c.Tiers = slices.Repeat([]wire.Tier{"archive"}, 1+d.IntN(c.DataNodes-1))
	}
	if c.Level == wire.Level1 {
		return // finalize sets the least size
	}
	p.policy.CodeMinSize = workload.LeastCoded
	if p.rotten == "" {
		strike := (*fault).miswriteFragments
		if p.ownCode().Fragments() < c.DataNodes && !d.oneIn(3) {
			strike = (*fault).duplicateFragment
		}
		p.events = append(p.events, event{kind{strike: strike}, time.Duration(d.Int64N(int64(p.Period))), p.Period / 5, d.Uint64()})
	} else if d.oneIn(2) {
		p.events = append(p.events, event{kind{strike: (*fault).interruptConversions}, 0, p.Period / 20, d.Uint64()})
	}
}

func (d dice) policy() wire.Policy {
	p := wire.DefaultPolicy()
	p.BlockSize, p.Heartbeat, p.LateAfter = wire.MinBlockSize, 500*time.Millisecond, 1500*time.Millisecond
	p.DeadAfter = d.between(p.LateAfter, 5*time.Second)
	p.TokenLife = 20 * time.Second   // so that the blocks that rewrites replace go while the check waits
	p.TrashPeriod = 1000 * time.Hour // longer than the clocks jump
	p.LeaseSoft = 1500 * time.Millisecond
	p.LeaseHard = d.between(p.LeaseSoft, 3*time.Second)
	p.CheckpointTxns, p.RetainTxns = 30+d.Int64N(200), d.Int64N(20)
	p.ScanPeriod = d.between(10*time.Second, time.Hour)
	p.BlockTransfer = pick(d, []wire.BlockTransfer{wire.TransferTLS, wire.TransferPlain})
	p.Placement = pick(d, []wire.Placement{wire.PlacementDefault, wire.PlacementClassic, wire.PlacementSpread})
	return p
}

// Events counts the faults and the operator's actions.
func (p Plan) Events() int { return len(p.events) }

func (p Plan) String() string {
	c := p.Cluster
	return fmt.Sprintf("%d NameNodes, %d JournalNodes, %d DataNodes with %d volumes in %d racks; latency %v, sync %v, timeout %v, codes %v, tiers %v, packs of %d, reports of %d; %+v",
		1+c.Standbys, c.JournalNodes, c.DataNodes, c.Volumes, c.Racks, p.latency, p.syncTime, p.Timeout, p.Codes, c.Tiers, c.PackBytes, c.ReportPage, p.policy)
}

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

// between makes each order of magnitude as likely as the next.
func (d dice) between(least, most time.Duration) time.Duration {
	return time.Duration(float64(least) * math.Pow(float64(most)/float64(least), d.Float64())).Round(least / 100)
}

func pick[T any](d dice, from []T) T { return from[d.IntN(len(from))] }

// fork returns dice whose use does not change what these show next.
func (d dice) fork() dice { return dice{rand.New(rand.NewPCG(d.Uint64(), 0))} }
