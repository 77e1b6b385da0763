package journal

import (
	"encoding/binary"
	"math"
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

// FuzzBackup gives a backup right checksums around any header and any stream. A restore may refuse it, but
// the directory that it makes must open, with the same state. The stream also serves as a frame of Raft's messages.
func FuzzBackup(f *testing.F) {
	fake := formatted(f)
	listed, err := directory{fake, testCurrent, "c1"}.list()
	must(f, err)
	image, err := disk.ReadFile(fake, filepath.Join(testCurrent, imageName(listed.images[0])))
	must(f, err)
	end := headerPrefix + binary.BigEndian.Uint32(image[headerPrefix-4:])
	stream := image[end+crcBytes : len(image)-crcBytes]
	f.Add(image[headerPrefix:end], stream)
	for _, header := range []imageHeader{
		{Members: &membership{}}, {Members: &membership{NextID: 1}}, {TxID: math.MaxUint64, Term: 1, Members: &membership{NextID: 2}}, {TxID: math.MaxUint64 - 1, Term: 1, Members: &membership{NextID: 2}},
		{TxID: 1, Term: math.MaxUint64, Members: &membership{NextID: 2}}, {TxID: 1, Term: 1, Members: &membership{NextID: math.MaxUint64}},
	} {
		fields, err := wire.Marshal(headerFields[imageHeader]{"c1", header})
		must(f, err)
		f.Add(fields, stream)
	}
	f.Fuzz(func(t *testing.T, fields, stream []byte) {
		messages, _ := parseMessages(stream, wire.Greeting{From: 1, To: 2})
		if slices.ContainsFunc(messages, func(m *pb.Message) bool { return m.GetFrom() != 1 || m.GetType() == pb.MsgProp }) {
			t.Fatalf("a member may send %v", messages)
		}
		header := binary.BigEndian.AppendUint32(slices.Clone(image[:headerPrefix-4]), uint32(len(fields)))
		backup := appendCRC(append(appendCRC(append(header, fields...), 0), stream...), 0)
		fake, state := disk.NewFake(), &words{}
		must(t, disk.WriteFile(fake, "/backup", backup))
		restoration, err := Load(fake, "/backup", state)
		if err != nil || restoration.Install(fake, testDir, wire.Member{Name: "nn1"}, []byte("last")) != nil {
			return
		}
		n, err := open(t, fake, "nn1")
		must(t, err)
		wantWords(t, n.lead().stop(), state.all())
	})
}
