package inspect

import (
	"errors"

	"dfsctl/cli/internal/batch"
)

type linkJSON struct {
	Path   string `json:"path"`
	Target string `json:"target"`
}

// ReadlinkOptions are readlink's.
type ReadlinkOptions struct {
	// Resolve follows every link, and prints the path that is reached.
	Resolve bool
}

var errNotLink = errors.New("Is not a symbolic link") //nolint:staticcheck // like the other reasons

// Readlink prints the target of each link.
func Readlink(j *batch.Job, paths []string, o ReadlinkOptions) error {
	j.KeepLinks = true
	for found := range j.Each(paths) {
		target, err := found.Target, error(nil)
		if o.Resolve {
			target, err = j.DFS.Resolve(j.Ctx, found.Path)
		} else if !found.IsLink() {
			err = errNotLink
		}
		switch {
		case !j.OK(found.Shown, err):
		case j.JSON:
			j.PrintJSON(linkJSON{found.Path, target})
		default:
			j.Printf("%s\n", j.Text(target))
		}
	}
	return nil
}
