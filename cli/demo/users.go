package demo

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"sync"
	"time"

	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
	"dfsctl/wire/wait"
)

// habits are what the demo's users do again and again, for the Top screen to show. Nothing checks their files.
var habits = map[string]func(ctx context.Context, dfs *client.Client, turn int) error{
	"ann": func(ctx context.Context, dfs *client.Client, turn int) error {
		file, err := dfs.Open(ctx, samples[0].path)
		if err != nil {
			return err
		}
		defer file.Close()
		wave := 1.2 + math.Sin(float64(turn)/11)
		_, err = io.CopyN(io.Discard, file, int64(wave*(2<<20)))
		return err
	},
	"bob": func(ctx context.Context, dfs *client.Client, turn int) (err error) {
		const files, longestBurst = 20, 6
		for i := 0; i <= turn/8%longestBurst && err == nil; i++ {
			name := fmt.Sprintf("/user/bob/event-%02d.csv", (turn+i)%files)
			_, err = dfs.Put(ctx, name, bytes.NewReader(sampleText(4<<10)), client.CreateOptions{Overwrite: true, SkipTrash: true})
		}
		return err
	},
}

// startUsers gives each user a home and a client, and keeps them busy until ctx ends.
func (d *demo) startUsers(ctx context.Context, running *sync.WaitGroup) error {
	for name, habit := range habits {
		home, own := "/user/"+name, shell.New(shell.Process{Stdout: io.Discard, Stderr: io.Discard})
		err := cmp.Or(d.dfs.MkdirAll(ctx, home, 0o755), d.dfs.SetAttributes(ctx, home, wire.Attributes{Owner: name}))
		if err != nil {
			return err
		}
		if own.ConfigFile, err = d.cluster.AddUser(name); err != nil {
			return err
		}
		dfs, err := own.Client()
		if err != nil {
			return err
		}
		running.Go(func() {
			defer dfs.Close()
			for turn := 0; wait.Sleep(ctx, busyPause); turn++ {
				_ = habit(ctx, dfs, turn) // whoever watches may be causing failures
			}
		})
	}
	return nil
}

// furnish leaves a quota, a snapshot and some trash, for the Space screen to show.
func (d *demo) furnish(ctx context.Context) error {
	const draft, old = "/user/ann/draft.csv", "/datasets/orders/2024.csv"
	for name, size := range map[string]int{draft: 2 << 20, old: 3 << 20} {
		if _, err := d.dfs.Put(ctx, name, bytes.NewReader(sampleText(size)), client.CreateOptions{}); err != nil {
			return err
		}
	}
	if err := d.dfs.CreateSnapshot(ctx, "/datasets", time.Now().Format(time.DateOnly)); err != nil {
		return err
	}
	_, inTrash := d.dfs.Delete(ctx, draft, client.DeleteOptions{})
	_, inSnapshot := d.dfs.Delete(ctx, old, client.DeleteOptions{SkipTrash: true})
	return cmp.Or(inTrash, inSnapshot, d.dfs.SetGuard(ctx, wire.SetGuardRequest{Path: "/logs", Space: new(int64(40 << 20))}))
}
