package transfer

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"os/user"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"

	"dfsctl/wire"
)

// Origin stands for the file of a cluster that a local file is a copy of.
type Origin uint64

// Is reports whether file is the Origin, as it was.
func (o Origin) Is(file *wire.FileStatus) bool { return o == originOf(file) }

func originOf(file *wire.FileStatus) Origin {
	return Origin(digest(uint64(file.ID), uint64(file.Version)))
}

func digest(a, b uint64) uint64 {
	hash := fnv.New64a()
	hash.Write(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, a), b))
	return hash.Sum64()
}

// Origins remember the Origin of each local file that sync has written. They are kept apart from the
// files, which must have no attribute that their sources lack. They are only a cache: without its Origin,
// a file is judged by its times alone. Nil remembers nothing.
type Origins struct {
	dir   string
	disks sync.Map // of devices, to names that outlast a restart
}

// UserOrigins returns those in the user's cache folder. A service may have no HOME, and under sudo it may be
// another user's, so the account's own home comes next.
func UserOrigins() *Origins {
	const below = "dfsctl/origins"
	if cache, err := os.UserCacheDir(); err == nil && isOwnFolder(filepath.Join(cache, below)) {
		return &Origins{dir: filepath.Join(cache, below)}
	}
	if self, err := user.Current(); err == nil && isOwnFolder(filepath.Join(self.HomeDir, homeCache, below)) {
		return &Origins{dir: filepath.Join(self.HomeDir, homeCache, below)}
	}
	return nil
}

// isOwnFolder reports whether dir, or else the nearest folder above it that exists, is the user's or
// root's, and may be written to.
func isOwnFolder(dir string) bool {
	var found unix.Stat_t
	err := unix.Stat(dir, &found)
	if above := filepath.Dir(dir); errors.Is(err, unix.ENOENT) && above != dir {
		return isOwnFolder(above)
	}
	return err == nil && filepath.IsAbs(dir) && (int(found.Uid) == os.Geteuid() || found.Uid == 0) && unix.Access(dir, unix.W_OK) == nil
}

// A record is two numbers, and its place in a sparse file follows from its key.
const (
	recordSize     = 16
	recordsPerFile = 1 << 16
)

type record [2]uint64

func (o *Origins) place(table string, key wire.FileID) (path string, offset int64) {
	return fmt.Sprintf("%s/%s-%x", o.dir, table, uint64(key/recordsPerFile)), int64(key%recordsPerFile) * recordSize
}

// read returns zeros if there is no record.
func (o *Origins) read(table string, key wire.FileID) record {
	var raw [recordSize]byte
	path, offset := o.place(table, key)
	if fd, err := openAt(unix.AT_FDCWD, path, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0); err == nil {
		_, _ = unix.Pread(fd, raw[:], offset)
		unix.Close(fd)
	}
	return record{binary.LittleEndian.Uint64(raw[:]), binary.LittleEndian.Uint64(raw[8:])}
}

// write does its best.
func (o *Origins) write(table string, key wire.FileID, r record) {
	const flags = unix.O_WRONLY | unix.O_CREAT | unix.O_NOFOLLOW | unix.O_NONBLOCK
	path, offset := o.place(table, key)
	fd, err := openAt(unix.AT_FDCWD, path, flags, 0o600)
	if err != nil && os.MkdirAll(o.dir, 0o700) == nil {
		fd, err = openAt(unix.AT_FDCWD, path, flags, 0o600)
	}
	if err == nil {
		_, _ = unix.Pwrite(fd, binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, r[0]), r[1]), offset)
		unix.Close(fd)
	}
}

// diskOf names the file system on a device, which holds the file at path.
func (o *Origins) diskOf(device uint64, path string) string {
	if name, known := o.disks.Load(device); known {
		return name.(string)
	}
	name := fmt.Sprintf("%x", device)
	if system := new(unix.Statfs_t); unix.Statfs(ParentOf(path), system) == nil && system.Fsid != (unix.Fsid{}) {
		name = fmt.Sprintf("%08x%08x", uint32(system.Fsid.Val[0]), uint32(system.Fsid.Val[1]))
	}
	o.disks.Store(device, name)
	return name
}

// Origin returns what file is a copy of, if it still has the size and time that sync gave it.
func (s LocalSource) Origin(file Entry) (Origin, bool) {
	if s.Origins == nil {
		return 0, false
	}
	r := s.Origins.read(s.Origins.diskOf(file.device, file.Path), file.ID)
	return Origin(r[1]), r[0] == digest(uint64(file.Size), uint64(file.ModTime))
}

// set notes that a file, which is given the time of task's source, is a copy of that.
func (o *Origins) set(task *Task, file *Entry) {
	if o != nil {
		r := record{digest(uint64(file.Size), uint64(task.From.ModTime)), uint64(originOf(&task.From.FileStatus))}
		o.write(o.diskOf(file.device, task.To), file.ID, r)
	}
}

// PathOrigins remember what each path in a cluster was last made like. Two paths may share a
// record's place, and then only the later one is known.
type PathOrigins struct {
	origins *Origins
	// cluster tells the target's from others.
	cluster string
	table   string
	records uint64
}

// Dirs returns the origins of a cluster's directories.
func (o *Origins) Dirs(cluster string) PathOrigins {
	return PathOrigins{o, cluster, "directories", 16 * recordsPerFile}
}

// Files returns the origins of a cluster's files.
func (o *Origins) Files(cluster string) PathOrigins {
	return PathOrigins{o, cluster, "files", 64 * recordsPerFile}
}

func (o PathOrigins) keyOf(path string) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(o.cluster + "\x00" + path))
	return hash.Sum64()
}

// Get returns the ID that the source had.
func (o PathOrigins) Get(path string) (source wire.FileID, known bool) {
	key := o.keyOf(path)
	r := o.origins.read(o.table, wire.FileID(key%o.records))
	return wire.FileID(r[1]), r[0] == key
}

// Set does its best.
func (o PathOrigins) Set(path string, source wire.FileID) {
	key := o.keyOf(path)
	o.origins.write(o.table, wire.FileID(key%o.records), record{key, uint64(source)})
}
