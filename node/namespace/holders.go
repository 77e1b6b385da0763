package namespace

import "dfsctl/wire"

// NoteHolders records who keeps the copy of the metadata, so that a NameNode that starts knows whom to ask.
var NoteHolders = define("note_holders", func(t *txn, r *NoteHoldersRequest) error {
	t.Holders, t.HoldersEpoch = r.Holders, t.Epoch
	return nil
}).since(wire.Level2)

// NoteHoldersRequest names the holders in order. It names none if every DataNode is one.
type NoteHoldersRequest struct {
	Holders []wire.NodeName `msgpack:"holders,omitempty"`
}

// CopyHolders returns the holders that were last noted. They are not known after a restore or an accepted
// rollback, until the DataNodes have been heard.
func (ns *Namespace) CopyHolders() (holders []wire.NodeName, known bool) {
	if ns.HoldersEpoch != ns.Epoch {
		return nil, false
	}
	return ns.Holders, true
}

// NodeCount is the number of enrolled DataNodes.
func (ns *Namespace) NodeCount() int { return len(ns.nodes) }
