package hadoop

import (
	"dfsctl/node/gateway/semantics"
	"dfsctl/wire"
)

const (
	// own names the block pool, and the one DataNode that a client sees.
	own            = "dfsctl"
	blockTokenKind = "HDFS_BLOCK_TOKEN" //nolint:gosec // it is no secret
)

type token struct {
	Identifier []byte `pb:"1"`
	Password   []byte `pb:"2"`
	Kind       string `pb:"3"`
	Service    string `pb:"4"`
}

type extendedBlock struct {
	Pool   string       `pb:"1"`
	ID     wire.BlockID `pb:"2"`
	Stamp  wire.Stamp   `pb:"3"`
	Length int64        `pb:"4,opt"`
}

type dataNodeID struct {
	IP           string `pb:"1"`
	Host         string `pb:"2"`
	UUID         string `pb:"3"`
	TransferPort int    `pb:"4"`
	InfoPort     int    `pb:"5"`
	IPCPort      int    `pb:"6"`
}

type dataNode struct {
	ID   dataNodeID `pb:"1"`
	Rack string     `pb:"8,opt"`
}

// locatedBlock has a storage type and a storage ID for each node.
type locatedBlock struct {
	Block        extendedBlock           `pb:"1"`
	Offset       int64                   `pb:"2"`
	Nodes        []dataNode              `pb:"3"`
	Corrupt      bool                    `pb:"4"`
	Token        token                   `pb:"5"`
	StorageTypes []semantics.StorageType `pb:"7"`
	StorageIDs   []wire.NodeName         `pb:"8"`
}

type locatedBlocks struct {
	Length         int64          `pb:"1"`
	Blocks         []locatedBlock `pb:"2"`
	Open           bool           `pb:"3"`
	LastIsComplete bool           `pb:"5"`
}

// addNode lists a location. Schedulers go by its host, but clients dial its IP address, which is the gateway's.
// All have one UUID, so that a client uses one connection for the blocks of all of them.
func (s *server) addNode(b *locatedBlock, name wire.NodeName, host, rack string) {
	id := dataNodeID{IP: s.ip, Host: host, UUID: own, TransferPort: s.port, IPCPort: s.port}
	b.Nodes, b.StorageTypes, b.StorageIDs = append(b.Nodes, dataNode{id, rack}), append(b.StorageTypes, semantics.Disk), append(b.StorageIDs, name)
}

// describeBlocks gives no tokens. Even an open file's last block is complete: all that was flushed is committed.
func (s *server) describeBlocks(status *wire.FileStatus, blocks []wire.LocatedBlock) *locatedBlocks {
	all := &locatedBlocks{Length: status.Size, Blocks: make([]locatedBlock, len(blocks)), Open: status.Open, LastIsComplete: true}
	for i := range blocks {
		b, shown := &blocks[i], &all.Blocks[i]
		*shown = locatedBlock{Block: extendedBlock{own, b.Block.ID, b.Block.Stamp, b.Block.Length}, Offset: b.Offset, Corrupt: semantics.IsCorrupt(b)}
		for _, node := range semantics.Holders(b) {
			s.addNode(shown, node.Name, semantics.HostOf(&node), node.Rack)
		}
	}
	return all
}

type locateRequest struct {
	Path   path  `pb:"1"`
	Offset int64 `pb:"2"`
	Length int64 `pb:"3"`
}

func (s *session) getBlockLocations(r *locateRequest) (reply just[*locatedBlocks], err error) {
	if r.Offset < 0 || r.Length < 0 {
		return reply, wire.Invalid.Errorf("the offset and the length must not be negative").At(string(r.Path))
	}
	status, blocks, err := s.fs().Locations(s.ctx, string(r.Path), r.Offset, r.Length)
	reply.Value = s.describeBlocks(&status, blocks)
	for i := 0; i < len(blocks) && err == nil; i++ {
		reply.Value.Blocks[i].Token, err = s.grants.seal(&grant{s.caller.Proof, blocks[i]})
	}
	return reply, err
}
