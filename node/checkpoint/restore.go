package checkpoint

import (
	"time"

	"dfsctl/node/disk"
	"dfsctl/node/journal"
	"dfsctl/node/metacopy"
	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// Source is metadata that has been loaded, and can be restored.
type Source struct {
	// ImageInfo gives the last transaction, and the time of the image that the source began with.
	wire.ImageInfo
	// Damage, if set, is why later edits could not be read.
	Damage error

	loaded *journal.Restoration[struct{}]
	ns     *namespace.Namespace
}

func load(read func(*merger) (*journal.Restoration[struct{}], error)) (*Source, error) {
	var m merger
	loaded, err := read(&m)
	if err != nil {
		return nil, err
	}
	return &Source{ImageInfo: loaded.Info, Damage: loaded.Damage, loaded: loaded, ns: m.ns}, nil
}

// Load reads a backup, or the directory of any member that is stopped, and changes nothing there.
func Load(fsys disk.FS, path string) (*Source, error) {
	return load(func(m *merger) (*journal.Restoration[struct{}], error) { return journal.Load(fsys, path, m) })
}

// LoadCopy reads a DataNode's copy.
func LoadCopy(c *metacopy.Copy) (*Source, error) {
	return load(func(m *merger) (*journal.Restoration[struct{}], error) { return journal.LoadCopy(c.Image, c.Edits, m) })
}

// DataNodes lists the addresses of the DataNodes that the source knows.
func (s *Source) DataNodes() (addresses []string) {
	for node := range s.ns.Nodes() {
		addresses = append(addresses, node.Address)
	}
	return addresses
}

// Lacks reports whether the copy with this head has changes that the source does not.
func (s *Source) Lacks(head *metacopy.Header) bool {
	return head.Cluster == s.Cluster && !head.Whole.CoveredBy(s.ns.Epoch, s.ns.Knows)
}

// RestoredSince reports whether the copy with this head is of a later epoch, and so need not continue the source's history.
func (s *Source) RestoredSince(head *metacopy.Header) bool { return head.Whole.Epoch > s.ns.Epoch }

// Install makes dir the directory of a lone NameNode. It never overwrites one.
//
// The cluster keeps its ID and starts a new epoch: DataNodes obey the restored NameNode and no
// earlier one, and blocks that are newer than the source are set aside.
func (s *Source) Install(fsys disk.FS, dir string, name wire.NodeName, address string) error {
	self := &wire.Identity{Name: string(name), Role: wire.RoleNameNode}
	last, err := namespace.Restored.Encode(wire.TimeOf(time.Now()), self, &wire.Empty{})
	if err != nil {
		return err
	}
	return s.loaded.Install(fsys, dir, wire.Member{Name: name, Address: address}, last)
}
