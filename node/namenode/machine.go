package namenode

import (
	"io"
	"math/rand/v2"

	"dfsctl/node/journal"
	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
)

// machine is the NameNode as the journal sees it.
type machine struct{ *nameNode }

// applyAtOnce bounds how many edits share one turn at the lock.
const applyAtOnce = 256

func (m machine) Apply(entries []journal.Entry, results []namespace.Outcome) error {
	for start := 0; start < len(entries); start += applyAtOnce {
		end := min(start+applyAtOnce, len(entries))
		if err := m.applySome(entries[start:end], results[start:end]); err != nil {
			return err
		}
	}
	return nil
}

func (m machine) applySome(entries []journal.Entry, results []namespace.Outcome) (err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	settings := m.ns.Settings.Version
	for i, entry := range entries {
		if entry.Data == nil {
			continue
		}
		if results[i], err = m.ns.Apply(entry.TxID, entry.Data); err != nil {
			return err
		}
	}
	m.replicas.ApplyEffects(m.ns.TakeEffects(), m.clock.now())
	if m.ns.Settings.Version != settings {
		m.applyRetention()
		m.config.Credentials.Revoke(m.ns.Settings.Revoked)
	}
	return nil
}

func (m machine) Freeze() io.WriterTo {
	return writing(m.nameNode, func() io.WriterTo { return m.ns.Image() })
}

func (m machine) Restore(_ wire.TxID, r io.Reader) error {
	ns, err := namespace.Load(r)
	if err != nil {
		return err
	}
	m.config.Credentials.Revoke(ns.Settings.Revoked)
	picture := replicas.New(ns, m.notify, rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())), m.clock.now())
	var enrolled namespace.Effects
	for node := range ns.Nodes() {
		enrolled.Nodes = append(enrolled.Nodes, node.Name)
	}
	picture.ApplyEffects(enrolled, m.clock.now())
	// The new picture knows no registration, so the DataNodes will report again.
	m.update(func() { m.ns, m.replicas = ns, picture })
	if m.journal != nil {
		m.applyRetention()
	}
	return nil
}

// applyRetention must run where the namespace cannot change.
func (n *nameNode) applyRetention() {
	n.journal.SetRetention(journal.RetentionOf(n.ns.Policy()))
}
