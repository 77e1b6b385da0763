package disk

import (
	"path/filepath"

	"github.com/pelletier/go-toml/v2"

	"dfsctl/wire"
)

// VersionFile is the name of the file that says what a storage directory is and whose.
const VersionFile = "VERSION"

// Layout is a kind of storage directory, and the format level that may be found in it.
type Layout struct {
	Kind   string `toml:"kind"`
	Format int    `toml:"format"`
}

// NewLayout is that of a new directory, whose format is raised once its node has learnt the cluster's level.
func NewLayout(kind string) Layout { return Layout{Kind: kind, Format: int(wire.Level1)} }

// WriteVersion writes dir's VERSION file: the layout, then the fields of the struct identity.
func WriteVersion[T any](fsys FS, dir string, layout Layout, identity T) error {
	head, err := toml.Marshal(layout)
	if err != nil {
		return err
	}
	body, err := toml.Marshal(identity)
	if err != nil {
		return err
	}
	return WriteFile(fsys, filepath.Join(dir, VersionFile), append(head, body...))
}

// ReadVersion returns the identity in dir's VERSION file. The error matches fs.ErrNotExist if there
// is no such file, wire.Incompatible for another kind or a newer format, and wire.Corrupt for nonsense.
func ReadVersion[T any](fsys FS, dir string, want Layout) (T, error) {
	var identity T
	name := filepath.Join(dir, VersionFile)
	text, err := ReadFile(fsys, name)
	if err != nil {
		return identity, err
	}
	var found Layout
	switch err := toml.Unmarshal(text, &found); {
	case err != nil || found.Kind == "" || found.Format < 1:
		return identity, wire.Corrupt.Errorf("%s states no kind and format: it is damaged, or not dfsctl's; check the directory's path, or restore the file from a backup", name)
	case found.Kind != want.Kind:
		return identity, wire.Incompatible.Errorf("%s describes %q storage, not %q; check the directory's path", name, found.Kind, want.Kind)
	case found.Format > int(wire.NewestLevel):
		return identity, wire.Incompatible.Errorf("%s has format %d, and this dfsctl reads up to %d; run a newer dfsctl", name, found.Format, wire.NewestLevel)
	}
	if err := toml.Unmarshal(text, &identity); err != nil {
		return identity, wire.Corrupt.Errorf("%s is damaged (%v); restore it from a backup", name, err)
	}
	return identity, nil
}

// ReadFormat returns the format level in a VERSION file that ReadVersion has accepted.
func ReadFormat(fsys FS, dir string) (wire.Level, error) {
	text, err := ReadFile(fsys, filepath.Join(dir, VersionFile))
	var found Layout
	if err == nil {
		err = toml.Unmarshal(text, &found)
	}
	return wire.Level(found.Format), err
}

// RaiseFormat syncs a higher level in dir's VERSION file, and keeps its other fields.
func RaiseFormat(fsys FS, dir string, level wire.Level) error {
	name := filepath.Join(dir, VersionFile)
	text, err := ReadFile(fsys, name)
	var fields map[string]any
	if err == nil {
		err = toml.Unmarshal(text, &fields)
	}
	if format, _ := fields["format"].(int64); err != nil || format >= int64(level) {
		return err
	}
	fields["format"] = level
	if text, err = toml.Marshal(fields); err != nil {
		return err
	}
	return WriteFile(fsys, name, text)
}
