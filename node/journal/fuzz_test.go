package journal

import (
	"encoding/binary"
	"path/filepath"
	"slices"
	"testing"

	pb "go.etcd.io/raft/v3/raftpb"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

// FuzzEdits appends to a log a record with a right checksum around any content, and then any bytes.
// Recovery may refuse the log, but what it accepts must be readable.
func FuzzEdits(f *testing.F) {
	blank := formatted(f)
	seed := record{hardState{term: 2, commit: 2}, 2, []*pb.Entry{{Term: new(uint64(2)), Data: []byte("a")}, {Term: new(uint64(2))}}}.appendTo(nil, 0)
	f.Add(seed[recordPrefix:len(seed)-crcBytes], []byte("torn"))
	f.Fuzz(func(t *testing.T, content, tail []byte) {
		fake := blank.PowerCut(nil)
		dir := directory{fake, testCurrent, "c1"}
		listed, err := dir.list()
		must(t, err)
		s, err := dir.scanSegment(listed.segments[0])
		must(t, err)
		prefix := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(nil, s.header.Marker), uint32(recordPrefix+len(content)+crcBytes))
		edits := slices.Concat(read(t, fake, s.name())[:s.size], appendCRC(append(prefix, content...), 0), tail)
		must(t, disk.WriteFile(fake, filepath.Join(testCurrent, s.name()), edits))

		_ = ReadEdits(fake, testDir, func(Entry, *wire.Roster) error { return nil })
		found, err := dir.examine()
		if err != nil {
			return
		}
		log, err := dir.repair(found)
		must(t, err)
		first, _ := log.FirstIndex()
		last, _ := log.LastIndex()
		for index := first; index <= last; index++ {
			entries, err := log.Entries(index, index+1, 1)
			must(t, err)
			if term, err := log.Term(index); err != nil || entries[0].GetIndex() != index || entries[0].GetTerm() != term {
				t.Fatalf("entry %d is %v, and its term %d, %v", index, entries[0], term, err)
			}
		}
	})
}
