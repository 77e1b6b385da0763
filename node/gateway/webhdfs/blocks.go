package webhdfs

import (
	"math"

	"dfsctl/node/gateway/semantics"
	"dfsctl/wire"
)

// blocksAsked returns the blocks that have any of the bytes named by offset and length.
func (q *request) blocksAsked() (wire.FileStatus, []wire.LocatedBlock, error) {
	offset, length, err := q.span(math.MaxInt64)
	if err != nil {
		return wire.FileStatus{}, nil, err
	}
	return q.fs.Locations(q.ctx, q.path, offset, length)
}

// each maps items to a list that is never null in JSON.
func each[Item, Shown any](items []Item, show func(*Item) Shown) []Shown {
	shown := make([]Shown, len(items))
	for i := range items {
		shown[i] = show(&items[i])
	}
	return shown
}

func (q *request) blockLocations() error {
	_, blocks, err := q.blocksAsked()
	if err != nil {
		return err
	}
	return q.json(object{"BlockLocations": object{"BlockLocation": each(blocks, func(b *wire.LocatedBlock) object {
		holders := semantics.Holders(b)
		return object{
			"offset": b.Offset, "length": b.Block.Length, "corrupt": semantics.IsCorrupt(b), "cachedHosts": []string{},
			"hosts":         each(holders, semantics.HostOf),
			"names":         each(holders, func(n *wire.Node) string { return n.Address }),
			"topologyPaths": each(holders, func(n *wire.Node) string { return n.Rack + "/" + n.Address }),
			"storageTypes":  each(holders, func(*wire.Node) string { return semantics.Disk.String() }),
		}
	})}})
}

// locatedBlocks is blockLocations for Hadoop before 3.4.
func (q *request) locatedBlocks() error {
	status, blocks, err := q.blocksAsked()
	if err != nil {
		return err
	}
	located := each(blocks, func(b *wire.LocatedBlock) object {
		return object{
			"startOffset": b.Offset, "isCorrupt": semantics.IsCorrupt(b),
			"block": object{"blockPoolId": "dfsctl", "blockId": b.Block.ID, "numBytes": b.Block.Length, "generationStamp": b.Block.Stamp},
			"locations": each(semantics.Holders(b), func(n *wire.Node) object {
				return object{
					"ipAddr": semantics.HostOf(n), "hostName": semantics.HostOf(n), "storageID": n.Name, "networkLocation": n.Rack,
					"xferPort": semantics.PortOf(n), "infoPort": 0, "ipcPort": semantics.PortOf(n),
				}
			}),
		}
	})
	return q.json(object{"LocatedBlocks": object{
		"fileLength": status.Size, "isUnderConstruction": status.Open, "isLastBlockComplete": !status.Open, "locatedBlocks": located,
	}})
}
