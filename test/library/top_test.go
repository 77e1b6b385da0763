package library

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// resident returns a user who has a private directory, /NAME.
func resident(t *testing.T, c *cluster.Cluster, name string, adjustments ...func(*client.Config)) user {
	admin := newUser(t, c)
	check(t, admin.Mkdir(admin.ctx, "/"+name, 0o700))
	_, err := client.Change(admin.ctx, admin.Client.Client, wire.SetAttributes, &wire.SetAttributesRequest{Path: "/" + name, Attributes: wire.Attributes{Owner: name}})
	check(t, err)
	return newUser(t, c, append(adjustments, as(person(c, name)))...)
}

// throughGateway returns the client that a gateway would have for a user.
func throughGateway(t *testing.T, c *cluster.Cluster, name string) user {
	_, secret, err := c.Client().IssueToken(t.Context(), wire.TokenHolder{User: name}, time.Hour)
	check(t, err)
	return newUser(t, c, as(c.Credentials(wire.Identity{Name: "gw1", Role: wire.RoleGateway})), func(config *client.Config) {
		config.For, config.ForUser = &wire.Proof{Secret: secret}, name
	})
}

const sampleWindow = 3 * time.Second

// sampleDuring returns what each watcher sees of work, which must be over well within the window.
func sampleDuring(t *testing.T, work func(), watchers ...user) []*client.LoadSample {
	samples := make([]*client.LoadSample, len(watchers))
	var watching sync.WaitGroup
	for i, u := range watchers {
		_, err := u.Top(u.ctx, wire.MinLoadWindow) // connects
		check(t, err)
		watching.Go(func() {
			sample, err := u.Top(u.ctx, sampleWindow)
			if samples[i] = sample; err != nil {
				t.Error(err)
			}
		})
	}
	time.Sleep(sampleWindow / 4)
	work()
	if watching.Wait(); t.Failed() {
		t.FailNow()
	}
	return samples
}

func rowNamed(s *client.LoadSample, by client.LoadGrouping, name string) client.LoadRow {
	for _, row := range s.Rows(by) {
		if row.Name == name {
			return row
		}
	}
	return client.LoadRow{}
}

func wantTotal(t *testing.T, what string, rate float64, total int) {
	t.Helper()
	if got := rate * sampleWindow.Seconds(); math.Abs(got-float64(total)) > 0.1*float64(total) {
		t.Errorf("%s is %.0f, and should be %d", what, got, total)
	}
}

// It is not parallel, because its work must fit in a window of real time.
func TestTopCountsWhatEachUserReallyDid(t *testing.T) {
	c := cluster.Start(t, cluster.Options{RealDisks: true, Policy: largeBlocks})
	admin := newUser(t, c)
	ann, bob := resident(t, c, "ann"), resident(t, c, "bob", overTCP)
	resident(t, c, "cat")
	cat := throughGateway(t, c, "cat")
	for name, u := range map[string]user{"ann": ann, "bob": bob, "cat": cat} {
		// With a second replica, a slow read would be hedged, and both would count.
		u.putWith("/"+name+"/big", random(4*mib), client.CreateOptions{Attributes: wire.Attributes{Replication: 1}})
	}
	readSome := func(r *client.Reader, size int) {
		_, err := r.ReadAt(make([]byte, size), mib)
		check(t, err)
	}
	openedBefore := ann.open("/ann/big")
	readSome(openedBefore, 4*kib)
	samples := sampleDuring(t, func() {
		readSome(openedBefore, 256*kib)
		readSome(bob.open("/bob/big"), 512*kib)
		readSome(cat.open("/cat/big"), 128*kib)
		for i := range 10 {
			bob.put(fmt.Sprint("/bob/small/", i), random(30*kib))
		}
		cat.put("/cat/new", random(mib))
	}, admin, ann)

	all := samples[0]
	for by, names := range map[client.LoadGrouping][5]string{
		client.ByUser: {"ann", "bob", "cat", "bob", "cat"},
		client.ByPath: {"/ann/big", "/bob/big", "/cat/big", "/bob/small", "/cat/new"},
	} {
		wantTotal(t, names[0]+"'s direct read", rowNamed(all, by, names[0]).Read, 256*kib)
		wantTotal(t, names[1]+"'s read over TCP", rowNamed(all, by, names[1]).Read, 512*kib)
		wantTotal(t, names[2]+"'s direct read through a gateway", rowNamed(all, by, names[2]).Read, 128*kib)
		wantTotal(t, names[3]+"'s small files", rowNamed(all, by, names[3]).Written, 300*kib)
		wantTotal(t, names[4]+"'s pipeline", rowNamed(all, by, names[4]).Written, mib)
	}
	wantTotal(t, "what dn2 stored", rowNamed(all, client.ByNode, "dn2").Written, mib+300*kib)
	wantTotal(t, "what the host read", rowNamed(all, client.ByHost, "127.0.0.1").Read, 896*kib)
	if row := rowNamed(all, client.ByUser, "bob"); row.Calls*sampleWindow.Seconds() < 10 || row.Latency <= 0 || row.TransferLatency <= 0 {
		t.Errorf("bob has %+v", row)
	}
	if gateway := rowNamed(all, client.ByUser, "gw1"); gateway.Name != "" || len(all.Unseen) > 0 {
		t.Errorf("the gateway has %+v, and %v are unseen", gateway, all.Unseen)
	}
	own := samples[1]
	wantTotal(t, "what ann sees of her read", rowNamed(own, client.ByPath, "/ann/big").Read, 256*kib)
	for _, by := range client.LoadGroupings() {
		if rows := fmt.Sprint(own.Rows(by)); strings.Contains(rows, "bob") || strings.Contains(rows, "cat") {
			t.Errorf("ann sees %s", rows)
		}
	}
}

func TestABlockIsNamedOnlyToThoseWhoCouldFindItsFile(t *testing.T) {
	c, admin := start(t, cluster.Options{})
	ann := resident(t, c, "ann")
	check(t, admin.Mkdir(admin.ctx, "/closed", 0o700))
	check(t, admin.Mkdir(admin.ctx, "/unlisted", 0o711))
	var blocks []wire.BlockID
	paths := []string{"/open/file", "/ann/file", "/closed/file", "/unlisted/file", "/unlisted/dir/file"}
	for _, path := range paths {
		admin.put(path, random(100*kib))
		blocks = append(blocks, admin.blocks(path)[0].Block.ID)
	}
	for u, want := range map[*user][]string{&admin: paths, &ann: {"/open/file", "/ann/file", "", "/unlisted", ""}} {
		reply, err := client.Query(u.ctx, u.Client.Client, wire.NameBlocks, &wire.NameBlocksRequest{Blocks: blocks})
		if check(t, err); !slices.Equal(reply.Paths, want) {
			t.Errorf("got %q, want %q", reply.Paths, want)
		}
	}
}

func TestTopNamesANodeThatDoesNotAnswer(t *testing.T) {
	c, admin := start(t, cluster.Options{Standbys: 1, JournalNodes: 1, Level: wire.Level1})
	c.Node("dn2").Kill()
	sample, err := admin.Top(admin.ctx, wire.MinLoadWindow)
	if check(t, err); len(sample.Unseen) != 1 || sample.Unseen[0].Name != "dn2" || len(sample.Rows(client.ByNode)) != 4 {
		t.Errorf("%v are unseen, and the rows are %v", sample.Unseen, sample.Rows(client.ByNode))
	}
	_, err = admin.SetCap(admin.ctx, wire.SetCapRequest{User: "ann", Calls: new(int64(1))})
	wantError(t, err, wire.Incompatible, "upgrade finalize")
}

// loop runs step in several goroutines until the test ends, and adds up what it returns.
func loop(t *testing.T, workers int, step func(ctx context.Context, worker int) (int64, error)) *atomic.Int64 {
	var done atomic.Int64
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	for worker := range workers {
		running.Go(func() {
			for ctx := t.Context(); ctx.Err() == nil; time.Sleep(time.Millisecond) {
				n, err := step(ctx, worker)
				if done.Add(n); err != nil && ctx.Err() == nil {
					t.Errorf("a capped user's work failed: %v", err)
					return
				}
			}
		})
	}
	return &done
}

func TestACapSlowsAUserAtOnceFailsNothingAndCanBeLifted(t *testing.T) {
	const piece, bandwidth, calls = 32 * kib, 256 * kib, 8
	data := random(piece)
	reading := func(u user) func(context.Context, int) (int64, error) {
		r := u.open("/ann/big")
		return func(_ context.Context, worker int) (int64, error) {
			n, err := r.ReadAt(make([]byte, piece), int64(worker%4)*mib) // the blocks lie on different nodes
			return int64(n), err
		}
	}
	for name, load := range map[string]func(u user) func(context.Context, int) (int64, error){
		"calls": func(u user) func(context.Context, int) (int64, error) {
			return func(ctx context.Context, _ int) (int64, error) {
				_, err := u.Stat(ctx, "/ann")
				return bandwidth / calls, err
			}
		},
		"direct reads":  reading,
		"gateway reads": reading,
		"small files": func(u user) func(context.Context, int) (int64, error) {
			return func(ctx context.Context, worker int) (int64, error) {
				return u.Put(ctx, fmt.Sprint("/ann/", worker), strings.NewReader(string(data)), client.CreateOptions{Overwrite: true, SkipTrash: true})
			}
		},
		"pipelines": func(u user) func(context.Context, int) (int64, error) {
			var writers []*client.Writer
			for worker := range 16 {
				writers = append(writers, u.create(fmt.Sprint("/ann/", worker)))
			}
			return func(_ context.Context, worker int) (int64, error) {
				if _, err := writers[worker].Write(data); err != nil {
					return 0, err
				}
				return piece, writers[worker].Sync()
			}
		},
	} {
		try := func(t *testing.T, c *cluster.Cluster, admin user) {
			ann := resident(t, c, "ann", timeout(2*time.Second)) // which is as long as each worker waits for its turn
			ann.putWith("/ann/big", random(4*mib), client.CreateOptions{Attributes: wire.Attributes{Replication: 1}})
			if name == "gateway reads" {
				ann = throughGateway(t, c, "ann")
			}
			done := loop(t, 16, load(ann))
			c.Await("some work", func() bool { return done.Load() > 0 })
			request := wire.SetCapRequest{User: "ann", Bandwidth: new(int64(bandwidth))}
			if name == "calls" {
				request = wire.SetCapRequest{User: "ann", Calls: new(int64(calls))}
			}
			_, err := admin.SetCap(admin.ctx, request)
			check(t, err)
			time.Sleep(2 * time.Second)
			before, began := done.Load(), time.Now()
			time.Sleep(4 * time.Second)
			// Small files arrive in waves, as each needs all its replicas.
			if rate := float64(done.Load()-before) / time.Since(began).Seconds(); rate < 0.5*bandwidth || rate > 1.5*bandwidth {
				t.Errorf("the rate is %.2f times the cap", rate/bandwidth)
			}
			check(t, admin.LiftCap(admin.ctx, "ann"))
			before = done.Load()
			c.Await("more than a minute's worth of the cap", func() bool { return done.Load()-before > 61*bandwidth })
		}
		t.Run(name, func(t *testing.T) {
			options := cluster.Options{Policy: func(p *wire.Policy) { p.Heartbeat, p.LateAfter, p.DeadAfter = 20*time.Second, time.Minute, time.Hour }}
			// Direct reads need real disks, and so real time.
			if options.RealDisks = strings.HasSuffix(name, "reads"); options.RealDisks {
				c, admin := start(t, options)
				try(t, c, admin)
			} else {
				inWard(t, options, func(t *testing.T, w *ward) { try(t, w.Cluster, w.user) })
			}
		})
	}
}
