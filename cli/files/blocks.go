package files

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
	"dfsctl/wire"
)

type checksumJSON struct {
	Path   string `json:"path"`
	CRC32C string `json:"crc32c"`
}

func checksumCommand(env *shell.Env) *cobra.Command {
	var verbose bool
	show := func(file item, crc string) {
		switch {
		case env.JSON:
			env.PrintJSON(checksumJSON{file.path, crc})
		case verbose:
			env.Printf("%s\tCOMPOSITE-CRC32C\t%s\tBlockSize=%d\n", env.Text(file.shown), crc, file.BlockSize)
		default:
			env.Printf("%s\tCOMPOSITE-CRC32C\t%s\n", env.Text(file.shown), crc)
		}
	}
	run := func(j *job, args []string) error {
		var q queue
		for file := range j.eachFile(args) {
			q.start(func() func() {
				crc, err := j.dfs.Checksum(j.ctx, file.path)
				return func() {
					if j.readOK(file.shown, err) {
						show(file, fmt.Sprintf("%08x", uint32(crc)))
					}
				}
			})
		}
		q.wait()
		return nil
	}
	cmd := define(env, run, &cobra.Command{
		Use:   "checksum FILE...",
		Short: "Print the CRC32C of files",
		Long: `Print the CRC32C of each FILE's whole content, which does not depend on its
block size. No content is moved.`,
		Example: "  dfsctl checksum /backups/db.dump",
		Args:    needs("FILE"),
	})
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "print the block size too")
	return cmd
}

type blockJSON struct {
	Path     string        `json:"path"`
	Block    string        `json:"block"`
	Offset   int64         `json:"offset"`
	Length   int64         `json:"length"`
	Replicas []replicaJSON `json:"replicas"`
}

type replicaJSON struct {
	Node    wire.NodeName `json:"node"`
	Rack    string        `json:"rack"`
	Address string        `json:"address"`
	Damaged bool          `json:"damaged"`
}

func describeBlock(path string, located wire.LocatedBlock) blockJSON {
	replicas := make([]replicaJSON, len(located.Replicas))
	for i, node := range located.Replicas {
		replicas[i] = replicaJSON{node.Name, node.Rack, node.Address, i >= len(replicas)-located.Damaged}
	}
	return blockJSON{path, located.Block.ID.String(), located.Offset, located.Block.Length, replicas}
}

func (b blockJSON) holders() string {
	if len(b.Replicas) == 0 {
		return "none"
	}
	names := make([]string, len(b.Replicas))
	for i, replica := range b.Replicas {
		if names[i] = wire.JoinPath(replica.Rack, string(replica.Node)); replica.Damaged {
			names[i] += "(damaged)"
		}
	}
	return strings.Join(names, ",")
}

func locateCommand(env *shell.Env) *cobra.Command {
	run := func(j *job, args []string) error {
		table := columns{env: env, gap: "  ", widths: []int{-1, 1, 1, -1}}
		defer table.flush()
		headed := j.JSON
		for file := range j.eachFile(args) {
			_, blocks, err := j.dfs.Locations(j.ctx, file.path)
			if j.ok(file.shown, err) && !headed {
				table.add("BLOCK", "OFFSET", "LENGTH", "REPLICAS", "PATH")
				headed = true
			}
			for _, located := range blocks {
				if block := describeBlock(file.path, located); j.JSON {
					j.PrintJSON(block)
				} else {
					table.add(block.Block, number(block.Offset), number(block.Length), block.holders(), file.shown)
				}
			}
		}
		return nil
	}
	return define(env, run, &cobra.Command{
		Use:     "locate FILE...",
		Short:   "Show which DataNodes hold each block of files",
		Long:    "Print a line for each block, with its replicas as RACK/NODE, nearest first.",
		Example: "  dfsctl locate /data/big.parquet",
		Args:    needs("FILE"),
	})
}
