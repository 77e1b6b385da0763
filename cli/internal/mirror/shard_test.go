package mirror

import (
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"dfsctl/cli/internal/transfer"
)

func TestAShardTouchesOnlyItsOwnFiles(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source, target, of := drawTree(t), drawTree(t), rapid.Uint64Range(2, 4).Draw(t, "shards")
		part := top + "/" + transfer.NewPart()
		target.nodes[part] = node{Content: "under way"}
		p, failures := Planner{Checksum: true, Delete: true, Reuse: true}, 0
		for number := range of {
			before := maps.Clone(target.nodes)
			p.Shard = Shard{number + 1, of}
			failures += mirror(t, p, source, target, 0).failures
			all := maps.Clone(before)
			maps.Copy(all, target.nodes)
			for at, n := range all {
				was, existed := before[at]
				now, exists := target.nodes[at]
				own := at != part && p.Shard.has(strings.TrimPrefix(at, top+"/"))
				if was.Dir && !now.Dir || !n.Dir && !own && (was != now || existed != exists) {
					t.Fatalf("shard %v changed %s from %v to %v", p.Shard, at, was, now)
				}
			}
		}
		p.Shard = Shard{}
		rest := mirror(t, p, source, target, 0)
		if failures == 0 && rest.done.Files+rest.done.Displaced()+rest.done.Directories+rest.done.Updated > 0 || !maps.Equal(source.nodes, target.nodes) {
			t.Fatalf("the shards left %+v to do", rest.done)
		}
	})
}
