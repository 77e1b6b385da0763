// Package journalnode is the role that votes and stores edits and images without holding a
// namespace, so that two NameNodes and a small third machine make a quorum.
package journalnode

import (
	"context"
	"io"
	"log/slog"
	"net"

	"golang.org/x/sync/errgroup"

	"dfsctl/node/disk"
	"dfsctl/node/journal"
	"dfsctl/node/metrics"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// Config is what a member that serves no client needs to run.
type Config struct {
	Dir  string
	Disk disk.FS
	// Credentials give the node its name.
	Credentials *wire.Credentials
	// Listener is closed when Run returns. Advertise is the address at which others reach it.
	Listener  net.Listener
	Advertise string
	// NameNodes are asked to let the node join if Dir is blank.
	NameNodes []string
	// Dial is nil for TCP.
	Dial wire.DialFunc
	Log  *slog.Logger
	// Metrics may be nil.
	Metrics *metrics.Set
	// Ready, if set, is called once the node answers calls.
	Ready func()
}

// Run runs a JournalNode until ctx ends, when it returns nil, or until it cannot go on.
func Run(ctx context.Context, config Config) error {
	return Follow(ctx, config, wire.RoleJournalNode, nothing{}, func(*journal.Journal[struct{}]) {})
}

// Follow runs a member in any role that serves no client. It calls opened before any edit is applied.
func Follow[R any](ctx context.Context, config Config, role wire.Role, machine journal.StateMachine[R], opened func(*journal.Journal[R])) error {
	defer config.Listener.Close()
	if held := config.Credentials.Identity.Role; held != role {
		return wire.Invalid.Errorf("the credentials are a %s's, not a %s's", held, role)
	}
	member := journal.Config{
		Disk: config.Disk, Dir: config.Dir, Credentials: config.Credentials, Address: config.Advertise, NameNodes: config.NameNodes,
		Dial: config.Dial, Log: config.Log, Synced: config.Metrics.SyncTimer(),
	}
	if err := journal.Join(ctx, member); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return nil
	}
	j, err := journal.Open(member, machine)
	if err != nil {
		return err
	}
	opened(j)
	config.Metrics.WatchMember(j)
	server := rpc.NewServer(config.Credentials, config.Log)
	server.Meter = config.Metrics.Meter
	j.Serve(server)

	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { defer stopServing(); return j.Run(ctx) })
	group.Go(func() error { return server.Serve(serving, config.Listener) })
	config.Log.Info(string(role)+" started", "cluster", j.Cluster(), "address", config.Listener.Addr())
	if config.Ready != nil {
		config.Ready()
	}
	return group.Wait()
}

// nothing is a JournalNode's state. Its images come from the other members, so it is never frozen.
type nothing struct{}

func (nothing) Apply([]journal.Entry, []struct{}) error { return nil }
func (nothing) Freeze() io.WriterTo                     { return nil }
func (nothing) Restore(wire.TxID, io.Reader) error      { return nil }
