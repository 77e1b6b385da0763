package table

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

var errMalformed = errors.New("a table's rows are out of order")

// Save writes the number of rows and then each key and value behind its length. Equal tables give
// equal bytes, whatever their histories. The caller learns of a write error when it flushes w.
func (t *Table) Save(w *bufio.Writer) {
	_, _ = w.Write(binary.AppendUvarint(w.AvailableBuffer(), uint64(t.rows)))
	for key, value := range t.From(nil) {
		b := append(binary.AppendUvarint(w.AvailableBuffer(), uint64(len(key))), key...)
		if _, err := w.Write(append(binary.AppendUvarint(b, uint64(len(value))), value...)); err != nil {
			return
		}
	}
}

// Load reads what Save wrote.
func Load(r *bufio.Reader) (Table, error) {
	rows, err := binary.ReadUvarint(r)
	if err != nil {
		return Table{}, err
	}
	var (
		leaves               []*node
		filling              leaf
		previous, key, value []byte
	)
	for i := range rows {
		previous, key = key, previous
		if key, err = ReadField(r, key); err != nil {
			return Table{}, err
		}
		if value, err = ReadField(r, value); err != nil {
			return Table{}, err
		}
		if i > 0 && bytes.Compare(previous, key) >= 0 {
			return Table{}, errMalformed
		}
		filling.push(key, value)
		if len(filling.data) > leafBytes*7/8 || i == rows-1 {
			leaves = append(leaves, &node{leaf: filling.slice(0, len(filling.ends))})
			filling.data, filling.ends = filling.data[:0], filling.ends[:0]
		}
	}
	return Table{root: stack(leaves), rows: int(rows)}, nil
}

// ReadField reads a length and that many bytes, reusing the memory of into. Whatever was written must
// load, so no length is too great; but memory is taken only as the bytes arrive, in case it is damaged.
func ReadField(r *bufio.Reader, into []byte) ([]byte, error) {
	length, err := binary.ReadUvarint(r)
	for into = into[:0]; length > 0 && err == nil; {
		const mostAtOnce = 1 << 20
		have, more := len(into), min(length, mostAtOnce)
		into, length = slices.Grow(into, int(more))[:have+int(more)], length-more
		_, err = io.ReadFull(r, into[have:])
	}
	return into, err
}

// stack builds the levels above sorted nodes, and returns the root.
func stack(level []*node) *node {
	if len(level) == 0 {
		return nil
	}
	for len(level) > 1 {
		var parents []*node
		for children := range slices.Chunk(level, maxChildren) {
			parent := &node{children: slices.Clone(children)}
			for _, first := range children[1:] {
				for first.children != nil {
					first = first.children[0]
				}
				parent.separators = append(parent.separators, first.firstKey())
			}
			parents = append(parents, parent)
		}
		level = parents
	}
	return level[0]
}
