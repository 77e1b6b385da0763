package balancer_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"dfsctl/balancer"
	"dfsctl/wire"
)

type block struct {
	size    int64
	holders []*balancer.Node
	moved   bool
}

func racksOf(nodes []*balancer.Node) int {
	racks := map[string]bool{}
	for _, n := range nodes {
		racks[n.Rack] = true
	}
	return len(racks)
}

func (b *block) after(move balancer.Move) []*balancer.Node {
	holders := slices.Clone(b.holders)
	holders[slices.Index(holders, move.From)] = move.To
	return holders
}

// run plans to the end, moving each block at most once and never to fewer racks.
func run(p *balancer.Planner, blocks []*block) (moved, acrossRacks int64) {
	for p.NextPass() {
		for _, b := range blocks {
			if b.moved {
				continue
			}
			move, ok := p.Offer(b.size, b.holders, func(m balancer.Move) bool { return racksOf(b.after(m)) >= racksOf(b.holders) })
			if !ok {
				continue
			}
			b.holders, b.moved, moved = b.after(move), true, moved+b.size
			if move.From.Rack != move.To.Rack {
				acrossRacks += b.size
			}
		}
	}
	return moved, acrossRacks
}

// fill makes nodes of uneven capacity, and puts blocks on the first of them only.
func fill(rng *rand.Rand, nodeCount, racks, filled, blockCount int) (nodes []*balancer.Node, blocks []*block) {
	for i := range nodeCount {
		nodes = append(nodes, &balancer.Node{Name: wire.NodeName(fmt.Sprint("dn", i)), Rack: fmt.Sprint("/r", i%racks)})
	}
	var total int64
	for range blockCount {
		b := &block{size: 1 + rng.Int64N(1000)}
		for copies := 1 + rng.IntN(3); len(b.holders) < copies; {
			if n := nodes[rng.IntN(filled)]; !slices.Contains(b.holders, n) {
				b.holders, n.Used, total = append(b.holders, n), n.Used+b.size, total+b.size
			}
		}
		blocks = append(blocks, b)
	}
	for _, n := range nodes {
		n.Capacity = max(n.Used, total/int64(filled)+rng.Int64N(total/int64(filled)))
	}
	return nodes, blocks
}

func TestPlansConvergeAndMoveLittleMoreThanTheLeast(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		count := 8 + rng.IntN(20)
		nodes, blocks := fill(rng, count, 1+rng.IntN(4), count-1-rng.IntN(count/3), 150*count)
		threshold := float64(2 + rng.IntN(12))
		p := balancer.New(nodes, threshold)
		var over, under float64
		for _, n := range nodes {
			over += max(float64(n.Used)-(p.Mean+threshold)/100*float64(n.Capacity), 0)
			under += max((p.Mean-threshold)/100*float64(n.Capacity)-float64(n.Used), 0)
		}
		moved, _ := run(p, blocks)
		if least := max(over, under); float64(moved) > 1.2*least {
			t.Errorf("seed %d: moved %d bytes where %.0f would do", seed, moved, least)
		}
		used := map[*balancer.Node]int64{}
		for _, b := range blocks {
			for i, n := range b.holders {
				if used[n] += b.size; slices.Contains(b.holders[:i], n) {
					t.Fatalf("seed %d: %s holds a block twice", seed, n.Name)
				}
			}
		}
		for _, n := range nodes {
			if share := 100 * float64(used[n]) / float64(n.Capacity); math.Abs(share-p.Mean) > threshold || p.Obstacle() != "" {
				t.Fatalf("seed %d: %s ends at %.1f%% with a mean of %.1f%%: %s", seed, n.Name, share, p.Mean, p.Obstacle())
			}
		}
	}
}

func TestMovesStayInARackWhenTheyCan(t *testing.T) {
	nodes, blocks := fill(rand.New(rand.NewPCG(1, 0)), 8, 2, 4, 2000)
	for _, n := range nodes {
		n.Capacity = 1 << 20
	}
	if moved, across := run(balancer.New(nodes, 5), blocks); moved == 0 || across > moved/10 {
		t.Fatalf("%d of %d bytes crossed racks", across, moved)
	}
}

func TestAPlanThatCannotGetThereSaysSo(t *testing.T) {
	for name, keeps := range map[string]bool{"one huge block": false, "no source": true} {
		full, empty := &balancer.Node{Name: "full", Capacity: 100, Used: 90, Keeps: keeps}, &balancer.Node{Name: "empty", Capacity: 100}
		b := &block{size: 90, holders: []*balancer.Node{full}}
		if keeps {
			b.size = 40
		}
		p := balancer.New([]*balancer.Node{full, empty}, 10)
		if moved, _ := run(p, []*block{b}); moved != 0 || !strings.Contains(p.Obstacle(), "full is at 90.0%") {
			t.Errorf("%s: moved %d, and %q", name, moved, p.Obstacle())
		}
	}
}

// BenchmarkPlanTenThousandNodes plans for 250 racks, a tenth of them new, and 300,000 blocks.
func BenchmarkPlanTenThousandNodes(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		nodes, blocks := fill(rand.New(rand.NewPCG(1, 0)), 10_000, 250, 9000, 300_000)
		b.StartTimer()
		p := balancer.New(nodes, 10)
		if run(p, blocks); p.Left() > 0 {
			b.Fatal(p.Obstacle())
		}
	}
}
