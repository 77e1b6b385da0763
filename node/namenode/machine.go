package namenode

import (
	"io"

	"dfsctl/node/journal"
	"dfsctl/node/load"
	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// machine is the NameNode as the journal sees it.
type machine struct {
	namespace   *namespaceStore
	replicas    *replicaManager
	credentials *wire.Credentials
	caps        *load.Caps
	journal     *editLog // nil while it is being opened
}

// applyAtOnce bounds how many edits share one turn at the lock.
const applyAtOnce = 256

func (m *machine) Apply(entries []journal.Entry, results []namespace.Outcome) (err error) {
	for start := 0; start < len(entries) && err == nil; start += applyAtOnce {
		end := min(start+applyAtOnce, len(entries))
		m.namespace.edit(func(ns *namespace.Namespace) { err = m.applySome(ns, entries[start:end], results[start:end]) })
	}
	return err
}

func (m *machine) applySome(ns *namespace.Namespace, entries []journal.Entry, results []namespace.Outcome) (err error) {
	settings := ns.Settings.Version
	for i, entry := range entries {
		if entry.Data == nil {
			continue
		}
		if results[i], err = ns.Apply(entry.TxID, entry.Data); err != nil {
			return err
		}
	}
	m.replicas.applyEffects(ns)
	if ns.Settings.Version != settings {
		m.applySettings(ns)
		m.credentials.Revoke(ns.Settings.Revoked)
	}
	return nil
}

func (m *machine) Freeze() (image io.WriterTo) {
	m.namespace.write(func(ns *namespace.Namespace) { image = ns.Image() })
	return image
}

func (m *machine) Restore(_ wire.TxID, r io.Reader) error {
	ns, err := namespace.Load(r)
	if err != nil {
		return err
	}
	m.credentials.Revoke(ns.Settings.Revoked)
	m.replicas.restore(ns)
	if m.journal != nil {
		m.namespace.read(m.applySettings)
	}
	return nil
}

func (m *machine) applySettings(ns *namespace.Namespace) {
	m.journal.SetRetention(journal.RetentionOf(ns.Policy()))
	m.caps.Set(ns.Settings.Caps)
	m.journal.RaiseLevel(ns.Level())
	m.namespace.applied.Store(uint32(ns.Level()))
}
