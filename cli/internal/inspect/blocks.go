package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/columns"
	"dfsctl/wire"
)

type checksumJSON struct {
	Path   string `json:"path"`
	CRC32C string `json:"crc32c"`
}

// ChecksumOptions are checksum's.
type ChecksumOptions struct{ BlockSize bool }

// Checksum prints the CRC32C of each file.
func Checksum(j *batch.Job, paths []string, o ChecksumOptions) error {
	show := func(file batch.Item, crc string) {
		switch {
		case j.JSON:
			j.PrintJSON(checksumJSON{file.Path, crc})
		case o.BlockSize:
			j.Printf("%s\tCOMPOSITE-CRC32C\t%s\tBlockSize=%d\n", j.Text(file.Shown), crc, file.BlockSize)
		default:
			j.Printf("%s\tCOMPOSITE-CRC32C\t%s\n", j.Text(file.Shown), crc)
		}
	}
	var q batch.Queue
	for file := range j.EachFile(paths) {
		q.Start(func() func() {
			crc, err := j.DFS.Checksum(j.Ctx, file.Path)
			return func() {
				if j.ReadOK(file.Shown, err) {
					show(file, fmt.Sprintf("%08x", uint32(crc)))
				}
			}
		})
	}
	q.Wait()
	return nil
}

type blockJSON struct {
	Path     string        `json:"path"`
	Block    string        `json:"block"`
	Offset   int64         `json:"offset"`
	Length   int64         `json:"length"`
	Code     string        `json:"code,omitempty"`
	Replicas []replicaJSON `json:"replicas"`
}

type replicaJSON struct {
	Node    wire.NodeName `json:"node"`
	Rack    string        `json:"rack"`
	Address string        `json:"address"`
	Damaged bool          `json:"damaged"`
	// Fragment is absent for a whole copy.
	Fragment *int `json:"fragment,omitempty"`
	// Avoided means that readers would rather rebuild the fragment, because it is damaged or its node is late or slow.
	Avoided bool `json:"avoided,omitempty"`
}

func describeBlock(path string, located wire.LocatedBlock) blockJSON {
	replicas := make([]replicaJSON, len(located.Replicas))
	for i, node := range located.Replicas {
		replicas[i] = replicaJSON{node.Name, node.Rack, node.Address, i >= len(replicas)-located.Damaged, nil, false}
	}
	block := blockJSON{path, located.Block.ID.String(), located.Offset, located.Block.Length, "", replicas}
	if coded := located.Coded; coded != nil {
		block.Code = coded.Coding.Code.String()
		byIndex := func(a, b wire.LocatedFragment) int { return a.Index - b.Index }
		for _, f := range slices.SortedStableFunc(slices.Values(coded.Fragments), byIndex) {
			block.Replicas = append(block.Replicas, replicaJSON{f.Node.Name, f.Node.Rack, f.Node.Address, false, &f.Index, f.Avoid})
		}
	}
	return block
}

func (b blockJSON) holders() string {
	names := make([]string, len(b.Replicas))
	for i, replica := range b.Replicas {
		if names[i] = wire.JoinPath(replica.Rack, string(replica.Node)); replica.Damaged {
			names[i] += "(damaged)"
		}
		if replica.Fragment != nil {
			names[i] += fmt.Sprintf("#%d", *replica.Fragment)
		}
		if replica.Avoided {
			names[i] += "(avoided)"
		}
	}
	list := cmp.Or(strings.Join(names, ","), "none")
	if b.Code != "" {
		return b.Code + ":" + list
	}
	return list
}

// Locate prints each block of each file, with its replicas and fragments.
func Locate(j *batch.Job, paths []string) error {
	table := columns.NewTable(j.Env, "  ", -1, 1, 1, -1)
	defer table.Flush()
	headed := j.JSON
	for file := range j.EachFile(paths) {
		_, blocks, err := j.DFS.Locations(j.Ctx, file.Path)
		if j.OK(file.Shown, err) && !headed {
			table.Add("BLOCK", "OFFSET", "LENGTH", "REPLICAS", "PATH")
			headed = true
		}
		for _, located := range blocks {
			if block := describeBlock(file.Path, located); j.JSON {
				j.PrintJSON(block)
			} else {
				table.Add(block.Block, columns.Number(block.Offset), columns.Number(block.Length), block.holders(), file.Shown)
			}
		}
	}
	return nil
}
