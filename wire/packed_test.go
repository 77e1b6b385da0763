package wire

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

var statuses = rapid.Custom(func(t *rapid.T) FileStatus {
	owners, sizes := rapid.SampledFrom([]string{"", "alice", "bob"}), rapid.Int64Min(0)
	s := FileStatus{
		Name: rapid.String().Draw(t, "name"), ID: FileID(rapid.Uint64().Draw(t, "id")),
		Dir: rapid.Bool().Draw(t, "dir"), Open: rapid.Bool().Draw(t, "open"), Size: sizes.Draw(t, "size"),
		Replication: rapid.IntRange(0, MaxReplication).Draw(t, "replication"), BlockSize: sizes.Draw(t, "block size"),
		Owner: owners.Draw(t, "owner"), Group: owners.Draw(t, "group"), Mode: Mode(rapid.Uint16().Draw(t, "mode")),
		ModTime: Time(rapid.Int64().Draw(t, "mtime")), AccessTime: Time(rapid.Int64().Draw(t, "atime")),
	}
	if s.Dir {
		s.Size, s.Children = 0, s.Size
	}
	return s
})

func TestListingsRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(statuses, 1, 20).Draw(t, "entries")
		listing := Listing{Level: Level(rapid.IntRange(0, int(NewestLevel)).Draw(t, "level"))}
		for i := range want {
			s := &want[i]
			if before := want[max(i-1, 0)]; rapid.Bool().Draw(t, "alike") {
				s.Replication, s.BlockSize, s.Mode = before.Replication, before.BlockSize, before.Mode
			}
			sent := *s
			sent.ChangeTime, sent.Version = Time(rapid.Int64Min(1).Draw(t, "ctime")), FileVersion(rapid.Uint64().Draw(t, "version"))
			if rapid.Bool().Draw(t, "coded") {
				sent.CodedBytes, sent.FragmentBytes = rapid.Int64Min(1).Draw(t, "coded bytes"), rapid.Int64Min(1).Draw(t, "fragment bytes")
			} else {
				sent.Target = rapid.StringN(0, 200, -1).Draw(t, "target")
			}
			if listing.Level >= Level2 {
				*s = sent
			}
			listing.Add([]byte(s.Name), &sent)
		}
		var got []FileStatus
		collect := func(s *FileStatus) bool { got = append(got, *s); return true }
		if err := ParseListing(listing.Payload, collect); err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %v, %v", got, err)
		}
		if err := ParseListing(listing.Payload[:len(listing.Payload)-1], collect); KindOf(err) != Invalid {
			t.Fatalf("a listing cut short gave %v", err)
		}
	})
}

func TestReportsRoundTrip(t *testing.T) {
	replicas := rapid.Custom(func(t *rapid.T) Replica {
		return Replica{
			Block{BlockID(rapid.Uint64().Draw(t, "id")), Stamp(rapid.Uint64().Draw(t, "stamp")), rapid.Int64Min(0).Draw(t, "length")},
			ReplicaState(rapid.IntRange(0, int(ReplicaCorrupt)).Draw(t, "state")),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOf(replicas).Draw(t, "replicas")
		if got, err := ParseReport(EncodeReport(want)); err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}

func TestBadReportsAreInvalid(t *testing.T) {
	if full := must(ParseReport(EncodeReport(make([]Replica, MaxReportPage)))); len(full) != MaxReportPage {
		t.Errorf("a full page came back as %d replicas", len(full))
	}
	for _, payload := range [][]byte{
		EncodeReport(make([]Replica, MaxReportPage+1)),
		EncodeReport([]Replica{{State: ReplicaCorrupt + 1}}),
		EncodeReport([]Replica{{Block: Block{Length: -1}}}),
		EncodeReport(make([]Replica, 1))[:3],
		{0xff, 0xff, 0xff, 0xff, 0x0f}, // declares 4 GiB
	} {
		_, err := ParseReport(payload)
		wantKind(t, err, Invalid)
	}
}
