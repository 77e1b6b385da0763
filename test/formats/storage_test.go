package formats

import (
	"context"
	"io"
	"log/slog"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"dfsctl/node/blockstore"
	"dfsctl/node/disk"
	"dfsctl/node/journal"
	"dfsctl/node/namespace"
	"dfsctl/wire"
)

const (
	cluster      = "CID-FIXTURE"
	nameNodeName = "nn1"
	dataNodeName = "dn1"
)

var (
	nameNode = wire.Identity{Name: nameNodeName, Role: wire.RoleNameNode}
	admin    = wire.Identity{Name: "admin", Role: wire.RoleAdmin}
	// began is when a fixture's history starts, whenever it is written.
	began = wire.TimeOf(time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC))
)

// metadata is a NameNode's directory, open without a NameNode, which would add edits of its own.
type metadata struct {
	ns      *namespace.Namespace
	journal *journal.Journal[namespace.Outcome]
	close   func()
}

func openMetadata(t *testing.T, dir string) *metadata {
	m := &metadata{}
	var err error
	m.journal, err = journal.Open(journal.Config{
		Disk: disk.OS{}, Dir: filepath.Join(dir, nameNodeName), Credentials: newIssuer(t)(nameNode), Log: slog.New(slog.DiscardHandler),
	}, m)
	must(t, err)
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- m.journal.Run(ctx) }()
	for !m.journal.Status().Leading {
		select {
		case <-m.journal.Changed():
		case err := <-ended:
			t.Fatalf("replaying the edits: %v", err)
		}
	}
	m.close = sync.OnceFunc(func() {
		stop()
		must(t, <-ended)
	})
	t.Cleanup(m.close)
	return m
}

func (m *metadata) Apply(entries []journal.Entry, results []namespace.Outcome) (err error) {
	for i, entry := range entries {
		if entry.Data != nil && err == nil {
			results[i], err = m.ns.Apply(entry.TxID, entry.Data)
		}
	}
	return err
}

func (m *metadata) Freeze() io.WriterTo { return m.ns.Image() }

func (m *metadata) Restore(_ wire.TxID, r io.Reader) (err error) {
	m.ns, err = namespace.Load(r)
	return err
}

var volumeOwner = blockstore.Owner{Cluster: cluster, Node: dataNodeName}

func openStore(t *testing.T, dir string) *blockstore.Store {
	store, err := blockstore.Open(blockstore.Config{
		FS: disk.OS{}, Dirs: []string{filepath.Join(dir, dataNodeName)}, Owner: volumeOwner, Reserve: 1,
		Changed: func(wire.BlockID) {}, Log: slog.New(slog.DiscardHandler),
	})
	must(t, err)
	return store
}
