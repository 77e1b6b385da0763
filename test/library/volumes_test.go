package library

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// holds is wantContent for a goroutine other than the test's.
func (u user) holds(path string, want []byte) error {
	r, err := u.Open(u.ctx, path)
	if err != nil {
		return err
	}
	defer r.Close()
	got, err := io.ReadAll(r)
	if err == nil && !bytes.Equal(got, want) {
		err = fmt.Errorf("%s has the wrong bytes", path)
	}
	return err
}

// loadStep rewrites a small and a large file, appends to a log, and reads those and an old file back.
func (u user) loadStep(step int, files map[string][]byte, log *[]byte) error {
	for _, size := range []int{3 * kib, 100 * kib} {
		path := fmt.Sprintf("/new-%d-%d", size, step%3)
		files[path] = random(size + step%1000)
		if _, err := u.Put(u.ctx, path, bytes.NewReader(files[path]), client.CreateOptions{Overwrite: true}); err != nil {
			return err
		}
		if err := u.holds(path, files[path]); err != nil {
			return err
		}
	}
	w, err := u.Append(u.ctx, "/log")
	if err != nil {
		return err
	}
	line := fmt.Appendf(nil, "step %d\n", step)
	*log = append(*log, line...)
	if _, err := w.Write(line); err != nil {
		return err
	}
	if err := w.Close(); err != nil {
		return err
	}
	old := fmt.Sprint("/old", step%oldFiles)
	if err := u.holds(old, files[old]); err != nil {
		return err
	}
	return u.holds("/log", *log)
}

const oldFiles = 40

// With one node and one copy, any replica that a move lost or hid for a moment fails a call.
func TestDisksComeAndGoUnderLoad(t *testing.T) {
	const capacity, threshold = 32 * mib, 5
	c, u := start(t, cluster.Options{DataNodes: 1, VolumeCapacity: capacity, Policy: func(p *wire.Policy) { p.Replication, p.TrashPeriod = 1, 0 }})
	node := c.DataNodes[0]
	endpoint := wire.Endpoint{Name: node.Name, Address: node.Address, Role: wire.RoleDataNode}
	volumes := func() []wire.VolumeStatus {
		status, err := u.NodeNamed(u.ctx, node.Name)
		check(t, err)
		return status.Volumes
	}
	files, log := map[string][]byte{}, []byte("start\n")
	for i := range oldFiles {
		path := fmt.Sprint("/old", i)
		files[path] = random([]int{20 * kib, 400 * kib}[i%2] + i)
		u.put(path, files[path])
	}
	u.put("/log", log)
	stream, streamed := u.create("/stream"), random(200*kib)
	u.sync(stream, streamed[:100*kib]) // it stays open and idle on the first volume
	c.Await("a copy of the metadata", func() bool { return volumes()[0].Metadata > 0 })

	var steps atomic.Int64
	running, stop := context.WithCancel(t.Context())
	load, running := errgroup.WithContext(running)
	writer := newUser(t, c)
	load.Go(func() (err error) {
		// The limit keeps a fast machine from filling the volumes with what waits to be deleted.
		for limit := rate.NewLimiter(25, 1); err == nil && limit.Wait(running) == nil; steps.Add(1) {
			err = writer.loadStep(int(steps.Load()), files, &log)
		}
		return err
	})
	finish := func() { stop(); check(t, load.Wait()) }
	defer finish()
	await := func(what string, done func() bool) {
		from := steps.Load()
		c.Await(what, func() bool { return running.Err() != nil || steps.Load() > from+1 && done() })
	}

	node.ListVolumes(node.Dir, "/new")
	_, err := client.CallNode(u.ctx, u.Client.Client, endpoint, wire.AdoptVolume, &wire.AdoptVolumeRequest{Dir: "/new"})
	check(t, err)
	await("the new volume", func() bool { return len(volumes()) == 2 })
	run, _, err := u.StartBalancer(u.ctx, wire.BalancerGoal{Threshold: threshold})
	check(t, err)
	await("the end of the run", func() bool {
		run, err = u.Balancer(u.ctx)
		return err != nil || !run.State.Active()
	})
	if v := volumes(); run.State != wire.BalancerDone || run.Moved == 0 || v[1].Used < 2*mib {
		t.Fatalf("the run is %+v (%v), and left %+v", run, err, v)
	}

	_, err = client.CallNode(u.ctx, u.Client.Client, endpoint, wire.DrainVolume, &wire.DrainVolumeRequest{Dir: node.Dir})
	check(t, err)
	await("the end of the drain", func() bool { return volumes()[0].State == wire.VolumeDrained })
	check(t, node.Fake().Rename(node.Dir, "/pulled"))
	node.ListVolumes("/new")
	await("the volume's removal", func() bool { return len(volumes()) == 1 })
	u.finish(stream, streamed[100*kib:])
	finish()
	if problems := c.Status().Problems; slices.ContainsFunc(problems, func(p wire.Problem) bool {
		return strings.HasPrefix(string(p.Code), "BLOCKS") || p.Code == wire.CodeVolumeMissing
	}) {
		t.Errorf("status has %+v", problems)
	}

	c.PowerCut(nil, node)
	node.Start()
	c.AwaitReady()
	files["/log"], files["/stream"] = log, streamed
	for path, want := range files {
		u.wantContent(path, want)
	}
	if v := volumes(); len(v) != 1 || v[0].Metadata == 0 {
		t.Errorf("after a power cut, the node has %+v", v)
	}
}
