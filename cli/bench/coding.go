package bench

import (
	"context"
	"io"
	"maps"
	"net"
	"slices"
	"syscall"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

var benchCode = wire.ErasureCode{Data: 6, Parity: 3}

// coding writes one file as copies and has it coded. It reads the file before and after, and as if two nodes were down.
func (r round) coding(ctx context.Context) error {
	status, err := r.cluster.Status(ctx)
	if err != nil {
		return err
	}
	if status.Nodes.Live < benchCode.Fragments() {
		return wire.Failed.Errorf("code %v needs %d live DataNodes, and the cluster has %d", benchCode, benchCode.Fragments(), status.Nodes.Live)
	}
	path := r.path + "/file"
	if err := r.cluster.MkdirAll(ctx, r.path, directoryMode); err != nil {
		return err
	}
	if err := r.writeStream(ctx, path); err != nil {
		return err
	}
	if err := r.readBothWays(ctx, "read-copies", path, nil); err != nil {
		return err
	}

	start := time.Now()
	rule := wire.StorageRule{Storage: wire.Storage{Code: benchCode}, Fields: wire.StorageCode | wire.StorageAfter}
	if err := r.cluster.SetStorage(ctx, r.path, rule); err != nil {
		return err
	}
	if _, err := r.awaitBlocks(ctx, path, "are not coded", func(b wire.LocatedBlock) bool { return b.Coded != nil }); err != nil {
		return err
	}
	r.print("code", float64(r.size)/time.Since(start).Seconds(), 0, "MiB/s")
	blocks, err := r.awaitBlocks(ctx, path, "still have copies", func(b wire.LocatedBlock) bool { return b.Coded != nil && len(b.Replicas) == 0 })
	if err != nil {
		return err
	}
	if err := r.readBothWays(ctx, "read-coded", path, nil); err != nil {
		return err
	}
	return r.readBothWays(ctx, "read-two-down", path, mostRead(blocks)[:2])
}

// mostRead returns the addresses of the nodes with data fragments, those with the most first.
func mostRead(blocks []wire.LocatedBlock) []string {
	counts := map[string]int{}
	for _, block := range blocks {
		for _, fragment := range block.Coded.Fragments {
			if fragment.Index < benchCode.Data {
				counts[fragment.Node.Address]++
			}
		}
	}
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return counts[b] - counts[a] })
}

// readBothWays times reading a file with and without same-host reads, by a client that cannot connect to the addresses in down.
func (r round) readBothWays(ctx context.Context, name, path string, down []string) error {
	for _, way := range []string{"", "-tcp"} {
		reader, err := r.env.NewClient(func(config *client.Config) {
			config.NoShortCircuit = way != ""
			config.Dial = func(ctx context.Context, address string) (net.Conn, error) {
				if slices.Contains(down, address) {
					return nil, syscall.ECONNREFUSED
				}
				return new(net.Dialer).DialContext(ctx, "tcp", address)
			}
		})
		if err != nil {
			return err
		}
		in, err := reader.Open(ctx, path)
		if err == nil {
			err = r.readAgain(name+way, in)
		}
		if _ = reader.Close(); err != nil {
			return err
		}
	}
	return nil
}

// readAgain times a second reading, so that the rate is that of a long file, and not of a new client's handshakes.
func (r round) readAgain(name string, in *client.Reader) error {
	defer in.Close()
	if _, err := in.WriteTo(io.Discard); err != nil {
		return err
	}
	if _, err := in.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return r.readStream(name, in)
}
