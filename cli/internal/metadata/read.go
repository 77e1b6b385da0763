// Package metadata fetches backups of a cluster's metadata, and reads images and edits without a cluster.
package metadata

import (
	"context"
	"fmt"

	"dfsctl/node/checkpoint"
	"dfsctl/node/disk"
	"dfsctl/wire"
)

// ReadImage verifies and loads an image, a backup, or the newest image in a member's directory.
func ReadImage(path string) (*checkpoint.Image, error) {
	image, err := checkpoint.ReadImage(disk.OS{}, path)
	if wire.KindOf(err) == wire.Corrupt {
		return nil, fmt.Errorf("%w; no part of it can be trusted, so name an older image, another member's, or a backup", err)
	}
	return image, err
}

// ReadEdits gives visit the edits of a segment or of a member's directory, with their keys hidden.
func ReadEdits(ctx context.Context, path string, visit func(checkpoint.Edit)) error {
	return checkpoint.ReadEdits(disk.OS{}, path, func(edit checkpoint.Edit) error {
		HideKeys(edit.Request)
		visit(edit)
		return ctx.Err()
	})
}

// HideKeys blanks every field of raw bytes, at any depth. Keys are of that kind, whatever an edit calls them.
func HideKeys(value any) any {
	switch value := value.(type) {
	case []byte:
		return "(hidden)"
	case []any:
		for i := range value {
			value[i] = HideKeys(value[i])
		}
	case map[string]any:
		for key := range value {
			value[key] = HideKeys(value[key])
		}
	}
	return value
}
