package snapshots

import (
	"dfsctl/cli/internal/batch"
	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// Current names, to Diff, the directory as it is now.
const Current = "."

// Diff calls show with each difference between two snapshots of dir.
func Diff(j *batch.Job, dir, from, to string, show func(client.Difference)) error {
	return inDirectory(j, dir, func(found batch.Item) error {
		states := [2]string{found.Path, found.Path}
		for i, name := range []string{from, to} {
			if name == Current {
				continue
			}
			if err := wire.CheckSnapshotName(name); err != nil {
				return err
			}
			states[i] = wire.Snapshot{Dir: found.Path, Name: name}.Path()
		}
		differences, err := j.DFS.Diff(j.Ctx, states[0], states[1])
		for _, d := range differences {
			show(d)
		}
		j.OK("", err) // the error names the snapshot
		return nil
	})
}

type differenceJSON struct {
	Change client.DiffKind `json:"change"`
	Path   string          `json:"path"`
	To     string          `json:"to,omitempty"`
	Type   string          `json:"type"`
}

var diffMarks = map[client.DiffKind]string{client.Created: "+", client.Deleted: "-", client.Modified: "M", client.Renamed: "R"}

// PrintDifference prints d as a line, or as JSON.
func PrintDifference(env *shell.Env, d client.Difference) {
	relative := func(path string) string {
		if path == "." {
			return path
		}
		return "./" + env.Text(path)
	}
	switch {
	case env.JSON:
		env.PrintJSON(differenceJSON{d.Kind, d.Path, d.To, shell.FileType(d.Dir, d.Link)})
	case d.Kind == client.Renamed:
		env.Printf("R\t%s -> %s\n", relative(d.Path), relative(d.To))
	default:
		env.Printf("%s\t%s\n", diffMarks[d.Kind], relative(d.Path))
	}
}
