package journal

import (
	"encoding/binary"
	"errors"
	"io"

	"dfsctl/wire"
)

// Images and segments begin with a header: a magic of 8 bytes, the format version, the length of
// the fields, the fields in msgpack, and a CRC of all that. Numbers are big-endian and 4 bytes long.
const (
	imageMagic     = "DFSIMAGE"
	segmentMagic   = "DFSEDITS"
	fileVersion    = 1
	headerPrefix   = 16
	maxHeaderBytes = 1 << 20
	crcBytes       = 4
)

type headerFields[T any] struct {
	Cluster wire.ClusterID `msgpack:"cluster"`
	File    T              `msgpack:"file"`
}

func encodeHeader[T any](d directory, magic string, file T) ([]byte, error) {
	fields, err := wire.Marshal(headerFields[T]{d.cluster, file})
	header := binary.BigEndian.AppendUint32([]byte(magic), fileVersion)
	header = binary.BigEndian.AppendUint32(header, uint32(len(fields)))
	return appendCRC(append(header, fields...), 0), err
}

// readHeader returns the header of the file name, and its length. A directory without a cluster takes any.
func readHeader[T any](d directory, name, magic string, r io.ReaderAt) (headerFields[T], int64, error) {
	var fields headerFields[T]
	header := make([]byte, headerPrefix)
	_, err := r.ReadAt(header, 0)
	if length := binary.BigEndian.Uint32(header[12:]); err == nil && length <= maxHeaderBytes {
		header = make([]byte, headerPrefix+length+crcBytes)
		_, err = r.ReadAt(header, 0)
	}
	switch version := binary.BigEndian.Uint32(header[8:]); {
	case err != nil && !errors.Is(err, io.EOF):
	case err != nil || len(header) == headerPrefix || string(header[:8]) != magic || !endsInCRC(header):
		err = d.damaged(name, "its header is unreadable")
	case version > fileVersion || wire.UnmarshalStrict(header[headerPrefix:len(header)-crcBytes], &fields) != nil:
		err = wire.Incompatible.Errorf("%s was written by a newer dfsctl, in format %d; run a newer dfsctl", d.path(name), version)
	case fields.Cluster != d.cluster && d.cluster != "":
		err = wire.Incompatible.Errorf("%s belongs to the cluster %q, not %q; move it away and put this cluster's file back", d.path(name), fields.Cluster, d.cluster)
	}
	return fields, int64(len(header)), err
}

// appendCRC appends the CRC of data[from:].
func appendCRC(data []byte, from int) []byte {
	return binary.BigEndian.AppendUint32(data, uint32(wire.CRCOf(data[from:])))
}

func endsInCRC(data []byte) bool {
	end := len(data) - crcBytes
	return wire.CRCOf(data[:end]) == wire.CRC(binary.BigEndian.Uint32(data[end:]))
}

func (d directory) damaged(name, how string) error {
	return wire.Corrupt.Errorf("%s is damaged: %s", d.path(name), how)
}
