package tui

import (
	"context"
	"iter"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"dfsctl/fsck"
	"dfsctl/wire"
	"dfsctl/wire/client"
	"dfsctl/wire/wait"
)

func (f *fake) PlanForget(ctx context.Context, name wire.NodeName, dir string) (fsck.Forgetting, error) {
	wait.Sleep(ctx, f.checkTime)
	return fsck.Forgetting{Node: wire.Endpoint{Name: name}, Dir: dir, Held: 2}, ctx.Err()
}

func (f *fake) Forget(_ context.Context, plan fsck.Forgetting) error {
	return f.change("forget", plan.Node.Name, plan.Dir)
}

func (f *fake) PlanAdoption(_ context.Context, name wire.NodeName, dirs ...string) (client.Adoption, error) {
	return client.Adoption{Node: wire.Endpoint{Name: name}, Dirs: dirs}, nil
}

func (f *fake) Adopt(_ context.Context, plan client.Adoption, report func(string, error)) error {
	report(plan.Dirs[0], f.change("adopt", plan.Node.Name, plan.Dirs))
	return nil
}

func (f *fake) Volumes(context.Context, wire.NodeStatus) (wire.VolumeList, error) {
	return wire.VolumeList{SharedDisks: map[string]string{"/disk3": "/disk1"}}, nil
}

func (f *fake) DrainVolume(_ context.Context, node wire.NodeStatus, r wire.DrainVolumeRequest) error {
	return f.change("drain", node.Name, r.Dir, "cancel", r.Cancel)
}

func (f *fake) LeasePages(context.Context) iter.Seq2[[]wire.LeaseStatus, error] {
	return each(f, func() [][]wire.LeaseStatus { return [][]wire.LeaseStatus{f.leases} })
}

func (f *fake) RecoverLease(_ context.Context, name string) (wire.RecoverLeaseReply, error) {
	return wire.RecoverLeaseReply{WasOpen: true}, f.change("recover", name)
}

// ailingCluster has one node with a missing volume, one with a blank one, a slow one, one with a slow volume, and one that drains a volume.
func ailingCluster() *fake {
	f := healthyCluster(5)
	f.nodes[0].Volumes[1] = wire.VolumeStatus{Dir: "/disk2", State: wire.VolumeMissing}
	f.nodes[1].Volumes[1] = wire.VolumeStatus{Dir: "/disk2", State: wire.VolumeBlank}
	f.nodes[2].Slow, f.nodes[2].Latency = true, 2900
	f.nodes[3].Volumes[1].Slow, f.nodes[3].Volumes[1].Latency = true, 840
	f.nodes[4].Volumes[0].Drain = &wire.Drain{Blocks: 1200, Bytes: 150 * gib}
	f.status.Problems = []wire.Problem{{Code: wire.CodeVolumeMissing}, {Code: wire.CodeVolumeFailed}}
	return f
}

func TestForgettingWaitsForALongCheckAndWarnsOfLoss(t *testing.T) {
	sit(t, degradedCluster, Options{Screen: Nodes}, func(s *session) {
		s.dfs.checkTime = time.Minute
		s.press("F dn17 Enter")
		s.wait(2 * time.Minute)
		s.sees("Forget dn17 and its replicas (it holds 2 blocks", "count as lost")
		s.changed()
	})
}

func TestAnEmptyFolderForgetsNoNode(t *testing.T) {
	sit(t, ailingCluster, Options{Screen: Nodes}, func(s *session) {
		s.press("F Clear Enter")
		s.sees("type the volume's folder")
	})
}

func TestAnAdoptionSaysWhatWentWrong(t *testing.T) {
	sit(t, ailingCluster, Options{Screen: Nodes}, func(s *session) {
		s.alter(func(f *fake) { f.refusal = wire.Exists.Errorf("it holds a volume") })
		s.press("j O Enter y")
		s.sees("Not done: it holds a volume")
		s.alter(func(f *fake) { f.refusal = nil })
		s.press("O Clear /disk3/ Enter y")
		s.sees("/disk3 is on the same file system as /disk1")
	})
}

func TestSlowNodesAndDisksAreNamed(t *testing.T) {
	sit(t, ailingCluster, Options{Screen: Nodes}, func(s *session) {
		s.matches(`dn3 .* SLOW .* 2.9 s`, `dn4 .* SLOW DISK`)
		s.press("jjj")
		s.matches(`/disk2 .* 840 ms +slow`)
		s.press("j")
		s.sees("/disk1 is draining: 1,200 replicas (150 GiB) to go")
		s.alter(func(f *fake) { f.nodes[4].Unreachable = true })
		s.sees("NO ROUTE  It sends heartbeats")
	})
}

func TestFilesJumpsToAPath(t *testing.T) {
	sit(t, healthy, Options{Screen: Files}, func(s *session) {
		s.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("g//data/")}) // as a slow link delivers it
		s.press("Enter")
		s.sees("du -h /data", "1.2 TiB in 2 items, stored as 3.5 TiB")
		s.press("g ../nowhere Enter")
		s.sees("Cannot go there: `/nowhere'", "a.parquet")
		s.press("g")
		s.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("/logs/web.log\r\n"), Paste: true})
		s.press("Enter")
		s.sees("fsck /logs/web.log", "stored as 1.2 TiB")
		s.press("Esc")
		s.matches(`> .* web.log`)
	})
}

func TestLongNamesLeaveRoomForLatency(t *testing.T) {
	sit(t, ailingCluster, Options{Screen: Nodes}, func(s *session) {
		s.alter(func(f *fake) { f.nodes[2].Name, f.nodes[2].Rack = "storage-103", "/frankfurt/row-4/rack-17" })
		for width := 80; width <= 200; width += 10 {
			s.send(tea.WindowSizeMsg{Width: width, Height: 24})
			s.matches(`storage-103 .*SLOW .* 2.9 s`)
		}
	})
}
