package journal

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

const (
	currentDir = "current"
	// restoreAdvice is the next step when files that are needed are damaged or gone.
	restoreAdvice = "keep a copy of the directory, then see `dfsctl meta restore --help`"
)

var layout = disk.NewLayout("namenode")

// identity is the content of VERSION.
type identity struct {
	Cluster wire.ClusterID `toml:"cluster"`
	Node    wire.NodeName  `toml:"node"`
	Member  wire.MemberID  `toml:"member"`
}

// directory is the folder that holds the images and the segments.
type directory struct {
	disk    disk.FS
	dir     string
	cluster wire.ClusterID
}

func (d directory) path(name string) string { return filepath.Join(d.dir, name) }

// Format makes dir the storage of a new group whose one member is self, and whose state is image.
// It fails with wire.Exists if dir was formatted before.
func Format(fsys disk.FS, dir string, cluster wire.ClusterID, self wire.Member, image io.WriterTo) error {
	// The image takes the first transaction, so that no member can be caught up by edits alone.
	return bootstrap(fsys, dir, cluster, self, imageHeader{TxID: 1, Term: 1}, 1, image)
}

// format builds the folder aside, so that it is there whole or not at all. Its image comes from fill.
func format(fsys disk.FS, dir string, cluster wire.ClusterID, name wire.NodeName, fill func(aside directory) (wire.MemberID, imageHeader, error)) error {
	if cluster == "" || name == "" {
		return wire.Invalid.Errorf("formatting %s takes a cluster ID and a node name", dir)
	}
	current := filepath.Join(dir, currentDir)
	if err := requireAbsent(fsys, current); err != nil {
		return err
	}
	if err := disk.MkdirAll(fsys, dir); err != nil {
		return err
	}
	lock, err := lockDirectory(fsys, dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := requireAbsent(fsys, current); err != nil { // another format may have come first
		return err
	}
	aside := directory{disk: fsys, dir: current + disk.AsideSuffix, cluster: cluster}
	if err := disk.MkdirAll(fsys, aside.dir); err != nil {
		return err
	}
	if err := aside.clear(); err != nil {
		return err
	}
	id, image, err := fill(aside)
	if err != nil {
		return err
	}
	state := hardState{term: uint64(image.Term), commit: uint64(image.TxID)}
	if _, err := aside.createSegment(state.term, record{state: state, first: state.commit + 1}); err != nil {
		return err
	}
	if err := disk.WriteVersion(fsys, aside.dir, layout, identity{cluster, name, id}); err != nil {
		return err
	}
	if err := fsys.Rename(aside.dir, current); err != nil {
		return err
	}
	return fsys.SyncDir(dir)
}

// IsBlank reports whether dir is known to hold no member's files.
func IsBlank(fsys disk.FS, dir string) bool {
	return requireAbsent(fsys, filepath.Join(dir, currentDir)) == nil
}

func requireAbsent(fsys disk.FS, current string) error {
	switch _, err := fsys.Stat(current); {
	case err == nil:
		return wire.Exists.Errorf("%s is already formatted; to start a new cluster, choose another directory", filepath.Dir(current))
	case errors.Is(err, fs.ErrNotExist):
		return nil
	default:
		return err
	}
}

func lockDirectory(fsys disk.FS, dir string) (io.Closer, error) {
	lock, err := fsys.Lock(filepath.Join(dir, disk.LockFile))
	if errors.Is(err, disk.ErrLocked) {
		return nil, wire.Busy.Errorf("%s is in use by another process; stop that node first, or choose another directory", dir)
	}
	return lock, err
}

// openDirectory checks whose directory it is before it locks, since locking makes a file.
func openDirectory(config Config) (dir directory, member wire.MemberID, lock io.Closer, err error) {
	dir = directory{disk: config.Disk, dir: filepath.Join(config.Dir, currentDir)}
	id, err := disk.ReadVersion[identity](dir.disk, dir.dir, layout)
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && requireAbsent(dir.disk, dir.dir) == nil:
		err = wire.NotFound.Errorf("%s is not formatted; check the path and that its disk is mounted. "+
			"If its metadata is lost, see `dfsctl meta restore --help`. Only for a new cluster, run `dfsctl format`", config.Dir)
	case missing:
		err = wire.Corrupt.Errorf("%s is missing; %s", dir.path(disk.VersionFile), restoreAdvice)
	case err != nil:
	case id.Cluster == "" || id.Member == 0:
		err = wire.Corrupt.Errorf("%s names no cluster and member; %s", dir.path(disk.VersionFile), restoreAdvice)
	case id.Node != config.name():
		err = wire.Incompatible.Errorf("%s belongs to the node %q, and this is %q; use that node's credentials, or this node's directory", config.Dir, id.Node, config.name())
	default:
		lock, err = lockDirectory(dir.disk, config.Dir)
	}
	dir.cluster = id.Cluster
	return dir, id.Member, lock, err
}

const (
	imagePattern      = "fsimage_%019d"
	finishedPattern   = "edits_%019d-%019d"
	inProgressPattern = "edits_inprogress_%019d"
	damagedSuffix     = ".damaged"
	// receivedSuffix marks a leader's image until the log has been begun anew after it.
	receivedSuffix = ".received"
)

func imageName(txid wire.TxID) string { return fmt.Sprintf(imagePattern, txid) }

// extent is the transactions that a segment holds. Its name states last only once it is finished.
type extent struct {
	first, last uint64
	finished    bool
}

func (e extent) name() string {
	if e.finished {
		return fmt.Sprintf(finishedPattern, e.first, e.last)
	}
	return fmt.Sprintf(inProgressPattern, e.first)
}

// listing is the files of a directory, oldest first. Those with other names are not ours.
type listing struct {
	images   []wire.TxID
	received []wire.TxID
	segments []extent
	aside    []string
}

func (d directory) list() (listing, error) {
	entries, err := d.disk.ReadDir(d.dir)
	var files listing
	for _, entry := range entries {
		name, aside := strings.CutSuffix(entry.Name(), disk.AsideSuffix)
		var txid wire.TxID
		finished, inProgress := extent{finished: true}, extent{}
		// A name is ours if it comes out the same when it is parsed and printed again.
		_, _ = fmt.Sscanf(name, imagePattern, &txid)
		_, _ = fmt.Sscanf(name, finishedPattern, &finished.first, &finished.last)
		_, _ = fmt.Sscanf(name, inProgressPattern, &inProgress.first)
		switch {
		case aside && (name == imageName(txid) || name == imageName(txid)+receivedSuffix || name == inProgress.name()), name == nonceFile:
			files.aside = append(files.aside, entry.Name())
		case aside:
		case name == imageName(txid):
			files.images = append(files.images, txid)
		case name == imageName(txid)+receivedSuffix:
			files.received = append(files.received, txid)
		case name == finished.name():
			files.segments = append(files.segments, finished)
		case name == inProgress.name():
			files.segments = append(files.segments, inProgress)
		}
	}
	slices.SortStableFunc(files.segments, func(a, b extent) int { return cmp.Compare(a.first, b.first) })
	return files, err
}

// clear removes the images and segments that an interrupted format left.
func (d directory) clear() error {
	files, err := d.list()
	names := slices.DeleteFunc(files.aside, func(name string) bool { return name == nonceFile })
	for _, txid := range files.images {
		names = append(names, imageName(txid))
	}
	for _, segment := range files.segments {
		names = append(names, segment.name())
	}
	return errors.Join(err, d.remove(names))
}

func (d directory) remove(names []string) error {
	for _, name := range names {
		if err := d.disk.Remove(d.path(name)); err != nil {
			return err
		}
	}
	return nil
}

func (d directory) rename(from, to string) error { return d.disk.Rename(d.path(from), d.path(to)) }
