package metacopy

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

// drainingVolume is /old, beside a testVolume's /v.
type drainingVolume struct{ testVolume }

func (drainingVolume) Dir() string    { return "/old" }
func (drainingVolume) Draining() bool { return true }

func TestVacatingLosesNoCopyInAPowerCut(t *testing.T) {
	authority := must(wire.NewAuthority(time.Now()))
	fs, rng := disk.NewFake(), rand.New(rand.NewPCG(1, 2))
	current := makeCopy(authority, wire.RoleNameNode, "D", 3, 2, 4)
	pieces := slices.Concat(makeCopy(authority, wire.RoleNameNode, "A", 0, 2, 9), makeCopy(authority, wire.RoleNameNode, "B", 1, 2, 3),
		makeCopy(authority, wire.RoleNameNode, "C", 2, 2, 3), current[:3])
	putAll(OpenHolder(func() []Volume { return []Volume{drainingVolume{testVolume{fs}}} }), pieces)
	vacate := func(fs *disk.Fake) {
		old := drainingVolume{testVolume{fs}}
		h := OpenHolder(func() []Volume { return []Volume{old, testVolume{fs}} })
		must(0, h.Tidy())
		must(0, h.Vacate(old))
	}
	var cuts []*disk.Fake
	fs.SetHook(func(op disk.Op, _ string) error {
		if op.Changes() {
			cuts = append(cuts, fs.PowerCut(rng))
		}
		return nil
	})
	vacate(fs)
	fs.SetHook(nil)
	for _, remains := range append(cuts, fs) {
		vacate(remains)
		for path := range remains.Files() {
			if strings.HasPrefix(path, "/old") {
				t.Fatalf("%s is left", path)
			}
		}
		remains = remains.PowerCut(nil)
		h := holderOn(remains)
		must(0, h.Put(current[3]))
		if c, err := recoverFrom(t, authority, remains); err != nil || c.Head.Whole.Mark.TxID != 4 || earlierIDs(h) != "ACB" {
			t.Fatalf("got %v, with the earlier copies %s", err, earlierIDs(h))
		}
		if c, _, err := RecoverEarlier(t.Context(), authority, []Place{OnVolume(remains, "/v")}, 0); err != nil || c.Head.Copy != "A" {
			t.Fatalf("got %+v, %v", c, err)
		}
	}
}
