package namespace

import (
	"strconv"

	"dfsctl/wire"
)

// A file's digests are stored with the length for which they hold, so nothing that adds to a file need know of them.
// A file without any gets its ETag from its last block and its length. Those tell one content from another because
// committed bytes never change, and a file that was cut goes on in a new block.

// setDigests stores those of the present content, or for nil none.
func (n *inode) setDigests(d *wire.Digests) {
	var b []byte
	if d != nil {
		b = appendUints(make([]byte, 0, 64), uint64(n.size), uint64(d.Parts), uint64(d.Kind)<<1|uint64(flag(d.Composite, 1)))
		b = append(wire.AppendBytes(b, d.MD5), d.Checksum...)
	}
	n.tail = n.tail.with(tagDigests, string(b))
}

// storedDigests returns them with the length that they are about, which is -1 if there are none.
func (n *inode) storedDigests() (d wire.Digests, size int64) {
	u := wire.Unpacker{Rest: []byte(n.tail.get(tagDigests))}
	if len(u.Rest) == 0 {
		return d, -1
	}
	size, d.Parts = int64(u.Uint()), int(u.Uint())
	kind := u.Uint()
	d.Kind, d.Composite, d.MD5 = wire.ChecksumKind(kind>>1), kind&1 != 0, u.Bytes()
	d.Checksum = u.Rest
	return d, size
}

// noteCut precedes a file's being cut to a length.
func (n *inode) noteCut(length int64) {
	if _, size := n.storedDigests(); length < size {
		n.setDigests(nil)
	}
}

// noteSplice accompanies every change of a file that brings in blocks other than by writing at its end.
func (t *txn) noteSplice(file *inode) {
	if t.rules().versioned {
		file.setDigests(nil)
		file.tail = file.tail.with(tagSpliced, strconv.FormatUint(uint64(t.VersionBase)+uint64(t.LastEdit), 16))
	}
}

// appendETag tells a digest only to those who may read the file, since a short secret can be guessed from one.
func (v *View) appendETag(b []byte, user *wire.Identity, e *entry) []byte {
	if e.kind == wire.KindFile && e.tail != "" && v.permits(user, e, read) {
		if d, size := e.storedDigests(); size == e.size {
			return d.AppendETag(b)
		}
	}
	if e.kind != wire.KindFile || e.size == 0 {
		return append(b, wire.EmptyETag...)
	}
	b = strconv.AppendInt(append(strconv.AppendUint(b, uint64(e.last.block), 16), '-'), e.size, 16)
	if spliced := e.tail.get(tagSpliced); spliced != "" {
		b = append(append(b, '-'), spliced...)
	}
	return b
}

// requireETag refuses unless p's target has the ETag, or none is asked for.
func (t *txn) requireETag(p *place, wanted wire.ETag, path string) error {
	switch {
	case wanted == "":
	case !p.found:
		return wire.NotFound.At(path)
	case wanted != wire.AnyETag && string(t.appendETag(nil, t.user, &p.target)) != string(wanted):
		return wire.Changed.Errorf("it has another ETag, so nothing was done").At(path)
	}
	return nil
}
