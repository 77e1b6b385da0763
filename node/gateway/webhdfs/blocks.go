package webhdfs

import (
	"net"
	"slices"
	"strconv"

	"dfsctl/wire"
)

// blocksAsked returns the blocks that have any of the bytes named by offset and length.
func (q *request) blocksAsked() (wire.FileStatus, []wire.LocatedBlock, error) {
	status, blocks, err := q.caller.Locations(q.ctx, q.path)
	if err != nil {
		return status, nil, err
	}
	offset, length, err := q.span(status.Size)
	return status, slices.DeleteFunc(blocks, func(b wire.LocatedBlock) bool {
		return b.Offset+b.Block.Length <= offset || b.Offset >= offset+max(length, 1)
	}), err
}

func isCorrupt(b *wire.LocatedBlock) bool { return b.Damaged > 0 && b.Damaged == len(b.Replicas) }

// each maps items to a list that is never null in JSON.
func each[Item, Shown any](items []Item, show func(*Item) Shown) []Shown {
	shown := make([]Shown, len(items))
	for i := range items {
		shown[i] = show(&items[i])
	}
	return shown
}

func hostOf(node *wire.Node) string {
	host, _, _ := net.SplitHostPort(node.Address) // checked when the node registered
	return host
}

func portOf(node *wire.Node) int {
	_, port, _ := net.SplitHostPort(node.Address)
	number, _ := strconv.Atoi(port)
	return number
}

func (q *request) blockLocations() error {
	_, blocks, err := q.blocksAsked()
	if err != nil {
		return err
	}
	return q.json(object{"BlockLocations": object{"BlockLocation": each(blocks, func(b *wire.LocatedBlock) object {
		return object{
			"offset": b.Offset, "length": b.Block.Length, "corrupt": isCorrupt(b), "cachedHosts": []string{},
			"hosts":         each(b.Replicas, hostOf),
			"names":         each(b.Replicas, func(n *wire.Node) string { return n.Address }),
			"topologyPaths": each(b.Replicas, func(n *wire.Node) string { return n.Rack + "/" + n.Address }),
			"storageTypes":  each(b.Replicas, func(*wire.Node) string { return "DISK" }),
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
			"startOffset": b.Offset, "isCorrupt": isCorrupt(b),
			"block": object{"blockPoolId": "dfsctl", "blockId": b.Block.ID, "numBytes": b.Block.Length, "generationStamp": b.Block.Stamp},
			"locations": each(b.Replicas, func(n *wire.Node) object {
				return object{
					"ipAddr": hostOf(n), "hostName": hostOf(n), "storageID": n.Name, "networkLocation": n.Rack,
					"xferPort": portOf(n), "infoPort": 0, "ipcPort": portOf(n),
				}
			}),
		}
	})
	return q.json(object{"LocatedBlocks": object{
		"fileLength": status.Size, "isUnderConstruction": status.Open, "isLastBlockComplete": !status.Open, "locatedBlocks": located,
	}})
}
