// Package checkpoint merges images and edits without serving them: as the checkpoint node, to
// restore a cluster, and for the offline viewers.
package checkpoint

import (
	"context"
	"io"

	"dfsctl/node/journal"
	"dfsctl/node/journalnode"
	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// Run runs a checkpoint node until ctx ends, when it returns nil, or until it cannot go on.
// It follows the log without voting, and writes the images that the other members fetch.
func Run(ctx context.Context, config journalnode.Config) error {
	m := &merger{}
	return journalnode.Follow(ctx, config, wire.RoleCheckpointNode, m, func(j *journal.Journal[struct{}]) {
		m.journal = j
		m.settle()
	})
}

// merger is a namespace as a state machine, with nobody else to read it.
type merger struct {
	ns      *namespace.Namespace
	journal *journal.Journal[struct{}] // nil offline
}

func (m *merger) Apply(entries []journal.Entry, _ []struct{}) error {
	for _, entry := range entries {
		if entry.Data == nil {
			continue
		}
		if _, err := m.ns.Apply(entry.TxID, entry.Data); err != nil {
			return err
		}
	}
	m.settle()
	return nil
}

func (m *merger) Freeze() io.WriterTo { return m.ns.Image() }

func (m *merger) Restore(_ wire.TxID, r io.Reader) (err error) {
	if m.ns, err = namespace.Load(r); err == nil {
		m.settle()
	}
	return err
}

func (m *merger) settle() {
	m.ns.TakeEffects() // they would pile up
	if m.journal != nil {
		m.journal.SetRetention(journal.RetentionOf(m.ns.Policy()))
		m.journal.RaiseLevel(m.ns.Level())
	}
}
