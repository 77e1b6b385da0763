package namespace

import "dfsctl/wire"

// NoteHolders records who keeps the copy of the metadata, so that a NameNode that starts knows whom to ask.
var NoteHolders = define("note_holders", func(t *txn, r *NoteHoldersRequest) error {
	t.Holders, t.DeadNodes, t.HoldersEpoch = r.Holders, r.Dead, t.Epoch
	return nil
}).since(wire.Level2)

// NoteHoldersRequest names the holders in order. It names none if every DataNode is one.
type NoteHoldersRequest struct {
	Holders []wire.NodeName `msgpack:"holders,omitempty"`
	// Dead are the DataNodes, in order, that were dead while those three had the copy.
	Dead []wire.NodeName `msgpack:"dead,omitempty"`
}

// CopyHolders returns what was last noted. That is not known after a restore or an accepted
// rollback, until the DataNodes have been heard.
func (ns *Namespace) CopyHolders() (noted NoteHoldersRequest, known bool) {
	if ns.HoldersEpoch != ns.Epoch {
		return noted, false
	}
	return NoteHoldersRequest{ns.Holders, ns.DeadNodes}, true
}

// NodeCount is the number of enrolled DataNodes.
func (ns *Namespace) NodeCount() int { return len(ns.nodes) }
