package table

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// leaf holds sorted rows. Each is its key's length as a varint, the key and the value.
type leaf struct {
	data []byte
	ends []uint32 // where each row ends in data
}

func (l *leaf) start(i int) uint32 {
	if i == 0 {
		return 0
	}
	return l.ends[i-1]
}

func (l *leaf) row(i int) (key, value []byte) {
	row := l.data[l.start(i):l.ends[i]]
	keyLength, n := uint64(row[0]), 1
	if keyLength >= 0x80 {
		keyLength, n = binary.Uvarint(row)
	}
	return row[n:][:keyLength], row[n:][keyLength:]
}

func (l *leaf) firstKey() string {
	key, _ := l.row(0)
	return string(key)
}

// compare orders row i's key against key.
func (l *leaf) compare(i int, key []byte) int {
	found, _ := l.row(i)
	return bytes.Compare(found, key)
}

// search returns where key is, or where it would go.
func (l *leaf) search(key []byte) (int, bool) {
	low, high := 0, len(l.ends)
	for low < high {
		middle := (low + high) / 2
		switch l.compare(middle, key) {
		case 0:
			return middle, true
		case -1:
			low = middle + 1
		default:
			high = middle
		}
	}
	return low, false
}

// insert makes an empty row i.
func (l *leaf) insert(i int) { l.ends = slices.Insert(fit(l.ends, len(l.ends)+1), i, l.start(i)) }

// push adds a row that sorts after all others.
func (l *leaf) push(key, value []byte) {
	l.data = append(append(binary.AppendUvarint(l.data, uint64(len(key))), key...), value...)
	l.ends = append(l.ends, uint32(len(l.data)))
}

// remove reports whether key was there.
func (l *leaf) remove(key []byte) bool {
	i, found := l.search(key)
	if found {
		l.resize(i, 0)
		l.ends = slices.Delete(l.ends, i, i+1)
		l.ends = fit(l.ends, len(l.ends))
	}
	return found
}

func (l *leaf) write(i int, key, value []byte) {
	var scratch [binary.MaxVarintLen64]byte
	keyLength := binary.AppendUvarint(scratch[:0], uint64(len(key)))
	row := l.resize(i, len(keyLength)+len(key)+len(value))
	row = row[copy(row, keyLength):]
	copy(row[copy(row, key):], value)
}

// resize makes row i size bytes long, and returns them.
func (l *leaf) resize(i, size int) []byte {
	start, end, used := int(l.start(i)), int(l.ends[i]), len(l.data)
	if growth := size - (end - start); growth != 0 {
		l.data = fit(l.data, max(used, used+growth))
		copy(l.data[start+size:used+growth], l.data[end:used])
		l.data = l.data[:used+growth]
		for j := range l.ends[i:] {
			l.ends[i+j] += uint32(growth)
		}
	}
	return l.data[start : start+size]
}

// slice returns a copy of the rows from i up to j.
func (l *leaf) slice(i, j int) leaf {
	start := l.start(i)
	part := leaf{data: slices.Clone(l.data[start:l.start(j)]), ends: slices.Clone(l.ends[i:j])}
	for k := range part.ends {
		part.ends[k] -= start
	}
	return part
}

// fit returns s with room for need elements and not many more: append's doubling would waste a third.
func fit[T any](s []T, need int) []T {
	const slack = 16
	if need <= cap(s) && cap(s) <= need+need/2+slack {
		return s
	}
	return append(slices.Grow([]T(nil), need+need/slack), s...)
}
