package blockstore

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"path/filepath"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

// The names in a volume's folder.
const (
	currentDir = "current"
	writingDir = "blocksBeingWritten"
	copyingDir = "tmp"
	packsDir   = "packs"
)

var layout = disk.NewLayout("datanode")

// Owner is the cluster and node that a volume belongs to.
type Owner struct {
	Cluster wire.ClusterID `toml:"cluster"`
	Node    wire.NodeName  `toml:"node"`
}

// identity is what a volume's VERSION file says.
type identity struct {
	Owner
	Volume wire.VolumeID `toml:"volume"`
}

func (i identity) blank() bool { return i == identity{} }

// Inspect says who owns the folder dir, without changing it. A blank or missing folder has the
// zero Owner. A folder with files but no VERSION, or of a newer format, is a wire.Incompatible
// error; any other error means that the folder is unreadable, and Open reports it as a failed volume.
func Inspect(fsys disk.FS, dir string) (Owner, error) {
	found, err := inspect(fsys, dir)
	return found.Owner, err
}

func readIdentity(fsys disk.FS, dir string) (identity, error) {
	return disk.ReadVersion[identity](fsys, filepath.Join(dir, currentDir), layout)
}

func inspect(fsys disk.FS, dir string) (identity, error) {
	found, err := readIdentity(fsys, dir)
	if err == nil && (found.Cluster == "" || found.Node == "" || found.Volume == "") {
		return identity{}, wire.Corrupt.Errorf("the VERSION file of %s lacks its cluster, node or volume; restore it from a backup", dir)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return found, err
	}
	// A format that was cut short leaves these names, and no more.
	harmless := map[string]bool{
		"lost+found": true, disk.LockFile: true, currentDir: true,
		filepath.Join(currentDir, disk.VersionFile+disk.AsideSuffix): true,
	}
	for _, sub := range []string{"", currentDir} {
		entries, err := fsys.ReadDir(filepath.Join(dir, sub))
		if ignoreMissing(err) != nil {
			return identity{}, err
		}
		for _, e := range entries {
			if name := filepath.Join(sub, e.Name()); !harmless[name] {
				return identity{}, wire.Incompatible.Errorf(
					"%s holds %q but no %s/%s, so it was left untouched; restore that file, or list an empty folder in volumes",
					dir, name, currentDir, disk.VersionFile)
			}
		}
	}
	return identity{}, nil
}

func (o Owner) refuseForeign(dir string, found identity) error {
	switch {
	case found.blank() || found.Owner == o:
		return nil
	case found.Cluster != o.Cluster:
		return wire.Incompatible.Errorf(
			"%s belongs to cluster %q, not %q, so it was left untouched; if the NameNode was formatted anew, restore its old directory, or else check namenodes and volumes",
			dir, found.Cluster, o.Cluster)
	default:
		return wire.Incompatible.Errorf(
			"%s belongs to node %q, not %q, so it was left untouched; start the node under that name, or take the folder out of volumes",
			dir, found.Node, o.Node)
	}
}

// refuseNested refuses a folder inside a volume, with which it would one day be removed.
func refuseNested(fsys disk.FS, dir string) error {
	for _, inner := range []string{dir, withoutLinks(dir)} {
		for outer := filepath.Dir(inner); outer != inner; inner, outer = outer, filepath.Dir(outer) {
			if _, err := readIdentity(fsys, outer); err == nil {
				return wire.Incompatible.Errorf("%s lies inside the volume %s; list a folder of its own in volumes", dir, outer)
			}
		}
	}
	return nil
}

// withoutLinks resolves the symbolic links in as much of path as exists.
func withoutLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	} else if parent := filepath.Dir(path); parent != path {
		return filepath.Join(withoutLinks(parent), filepath.Base(path))
	}
	return path
}

// Format makes a volume in a blank or missing folder. It does nothing to one that owner already
// has, and refuses any other.
func Format(fsys disk.FS, dir string, owner Owner) error {
	if owner.Cluster == "" || owner.Node == "" {
		return wire.Invalid.Errorf("the volume %s needs a cluster and a node to belong to", dir)
	}
	needed := func() (bool, error) {
		found, err := inspect(fsys, dir)
		if err != nil {
			return false, err
		}
		return found.blank(), owner.refuseForeign(dir, found)
	}
	if blank, err := needed(); !blank {
		return err
	}
	current := filepath.Join(dir, currentDir)
	if err := disk.MkdirAll(fsys, current); err != nil {
		return err
	}
	lock, err := lockFolder(fsys, dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if blank, err := needed(); !blank { // another process came first
		return err
	}
	return disk.WriteVersion(fsys, current, layout, identity{owner, wire.VolumeID(rand.Text())})
}

func lockFolder(fsys disk.FS, dir string) (io.Closer, error) {
	lock, err := fsys.Lock(filepath.Join(dir, disk.LockFile))
	if errors.Is(err, disk.ErrLocked) {
		return nil, wire.Busy.Errorf("%s is in use by another process; stop that DataNode, or give this one other volumes", dir)
	}
	return lock, err
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
