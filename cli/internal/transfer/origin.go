package transfer

import (
	"encoding/binary"
	"os"

	"golang.org/x/sys/unix"

	"dfsctl/wire"
)

// originAttribute is the extended attribute in which a local copy has its Origin. Its value is four
// varints: the size and time that the copy was given, and its source's ID and version.
const originAttribute = "user.dfsctl.origin"

// Origin is the file of a cluster that a local file is a copy of.
type Origin struct {
	ID      wire.FileID
	Version wire.FileVersion
}

// Is reports whether file is the Origin, as it was.
func (o Origin) Is(file *wire.FileStatus) bool { return o == Origin{file.ID, file.Version} }

// Origin returns what file is a copy of, if it still has the size and time that sync gave it.
func (LocalSource) Origin(file Entry) (Origin, bool) {
	var value [4 * binary.MaxVarintLen64]byte
	n, err := unix.Lgetxattr(file.Path, originAttribute, value[:])
	if err != nil {
		return Origin{}, false
	}
	u := wire.Unpacker{Rest: value[:n]}
	size, modified := u.Int(), wire.Time(u.Int())
	origin := Origin{wire.FileID(u.Uint()), wire.FileVersion(u.Uint())}
	return origin, size == file.Size && modified == file.ModTime
}

// setOrigin does its best. Without an Origin, a file is judged by its times alone.
func setOrigin(file *os.File, now, source *wire.FileStatus) {
	if now.Mode&ownerWrites == 0 && setMode(file, now.Mode|ownerWrites) == nil {
		defer func() { _ = setMode(file, now.Mode) }()
	}
	value := binary.AppendVarint(binary.AppendVarint(nil, now.Size), int64(source.ModTime))
	value = binary.AppendUvarint(binary.AppendUvarint(value, uint64(source.ID)), uint64(source.Version))
	_ = unix.Fsetxattr(int(file.Fd()), originAttribute, value, 0)
}
