package metacopy

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"dfsctl/node/disk"
	"dfsctl/node/journal"
	"dfsctl/wire"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type testVolume struct{ fs *disk.Fake }

func (testVolume) Dir() string                 { return "/v" }
func (v testVolume) FS() disk.FS               { return v.fs }
func (testVolume) Run(work func() error) error { return work() }
func (testVolume) Draining() bool              { return false }
func (testVolume) Available() int64            { return 1 << 30 }
func (testVolume) Count(int64)                 {}

func holderOn(fs *disk.Fake) *Holder {
	return OpenHolder(func() []Volume { return []Volume{testVolume{fs}} })
}

const secret = "a secret of the namespace"

// makeCopy returns the pieces of an image at transaction 1, and of a batch for each transaction from first to last.
func makeCopy(authority wire.Authority, role wire.Role, id string, epoch uint64, first, last wire.TxID) (pieces [][]byte) {
	s := must(newSealer(must(must(authority.Issue(wire.Identity{Name: "n", Role: role}, time.Now())).Parse())))
	var previous *signed
	add := func(kind kind, content []byte, whole *Position) {
		next, piece, err := s.seal(previous, Header{Cluster: "c", Copy: id, Image: 1, Kind: kind, Whole: whole}, content)
		previous, pieces = next, append(pieces, must(piece, err))
	}
	add(kindImage, []byte(secret), nil)
	for txid := wire.TxID(2); txid <= last; txid++ {
		var whole *Position
		if txid >= first {
			whole = &Position{Epoch: epoch, Mark: wire.Mark{TxID: txid}}
		}
		add(kindEdits, newCompressor().EncodeAll(appendEntry(nil, journal.Entry{TxID: txid, Data: []byte("edit")}), nil), whole)
	}
	return pieces
}

func store(t *testing.T, pieces [][]byte) *disk.Fake {
	fs := disk.NewFake()
	h := holderOn(fs)
	for _, piece := range pieces {
		if err := h.Put(piece); err != nil {
			t.Fatal(err)
		}
	}
	return fs
}

func recoverFrom(t *testing.T, authority wire.Authority, disks ...*disk.Fake) (*Copy, error) {
	var places []Place
	for _, fs := range disks {
		places = append(places, OnVolume(fs, "/v"))
	}
	newest, findings, err := Recover(t.Context(), authority, places)
	if err != nil {
		err = errors.Join(err, findings[0].Err)
	}
	return newest, err
}

func TestOnlyTheAuthorityOpensACopy(t *testing.T) {
	ours, theirs := must(wire.NewAuthority(time.Now())), must(wire.NewAuthority(time.Now()))
	pieces := makeCopy(ours, wire.RoleNameNode, "A", 0, 2, 3)
	fs := store(t, pieces)
	if c, err := recoverFrom(t, ours, fs); err != nil || string(c.Image) != secret {
		t.Fatalf("the authority got %v", err)
	}
	if bytes.Contains(pieces[0], []byte(secret)) {
		t.Fatal("the image is stored in the clear")
	}
	if _, err := recoverFrom(t, theirs, fs); err == nil || !strings.Contains(err.Error(), "another authority") {
		t.Fatalf("another authority got %v", err)
	}
	s, body, _ := readPiece(bytes.NewReader(pieces[0]))
	if _, err := must(newOpener(theirs)).open(s, body); err == nil {
		t.Fatal("another authority's key opened a piece")
	}
}

func TestAForgedCopyLosesToAnOlderSoundOne(t *testing.T) {
	authority := must(wire.NewAuthority(time.Now()))
	sound, forged := store(t, makeCopy(authority, wire.RoleNameNode, "A", 0, 2, 3)), store(t, makeCopy(authority, wire.RoleDataNode, "B", 9, 2, 9))
	if _, err := recoverFrom(t, authority, forged); !errors.Is(err, wire.Unauthenticated) {
		t.Fatalf("a DataNode's own copy got %v", err)
	}
	if c, err := recoverFrom(t, authority, forged, sound); err != nil || c.Head.Copy != "A" {
		t.Fatalf("got %+v, %v", c, err)
	}
}

func TestAnAlteredOrShortenedCopyIsRefused(t *testing.T) {
	authority := must(wire.NewAuthority(time.Now()))
	pieces := makeCopy(authority, wire.RoleNameNode, "A", 0, 2, 4)
	fs, whole := store(t, pieces), bytes.Join(pieces, nil)
	changed := [][]byte{nil, bytes.Join(pieces[:3], nil), whole[:len(whole)-1], bytes.Join([][]byte{pieces[0], pieces[2], pieces[1], pieces[3]}, nil)}
	for i := 0; i < len(whole); i += 23 {
		flipped := bytes.Clone(whole)
		flipped[i] ^= 1 << (i % 8)
		changed = append(changed, flipped)
	}
	for i, content := range changed {
		must(0, disk.WriteFile(fs, "/v/metadata/copy_A", content))
		if _, err := recoverFrom(t, authority, fs); err == nil {
			t.Fatalf("change %d was restored", i)
		}
		if h := holderOn(fs); h.Verify(t.Context()) == nil || !h.State().Damaged {
			t.Fatalf("the holder did not notice change %d", i)
		}
	}
}

func TestCopiesRankByEpochAndThenTransaction(t *testing.T) {
	authority := must(wire.NewAuthority(time.Now()))
	for _, c := range []struct {
		epoch uint64
		txid  wire.TxID
		wins  bool
	}{{4, 9, false}, {5, 3, false}, {5, 5, true}, {6, 2, true}} {
		fs, pieces := store(t, makeCopy(authority, wire.RoleNameNode, "A", 5, 2, 4)), makeCopy(authority, wire.RoleNameNode, "B", c.epoch, c.txid, c.txid)
		if chosen := must(recoverFrom(t, authority, fs, store(t, pieces))); (chosen.Head.Copy == "B") != c.wins {
			t.Errorf("%+v: a restore chose %s", c, chosen.Head.Copy)
		}
		h := holderOn(fs)
		for _, piece := range pieces {
			_ = h.Put(piece) // what is kept tells
		}
		if kept := must(recoverFrom(t, authority, fs)); (kept.Head.Copy == "B") != c.wins {
			t.Errorf("%+v: the holder kept %s", c, kept.Head.Copy)
		}
	}
}

func TestAPowerCutAtAnyMomentLeavesWhatWasAcknowledged(t *testing.T) {
	authority := must(wire.NewAuthority(time.Now()))
	old, next := makeCopy(authority, wire.RoleNameNode, "A", 0, 2, 4), makeCopy(authority, wire.RoleNameNode, "B", 0, 4, 5)
	fs, rng := store(t, old[:2]), rand.New(rand.NewPCG(1, 2))
	h, cuts := holderOn(fs), 0
	acknowledged := h.Mark().TxID
	cut := func() {
		for range 4 {
			cuts++
			remains := fs.PowerCut(rng)
			must(0, holderOn(remains).Tidy())
			if c, err := recoverFrom(t, authority, remains); err != nil || c.Head.Whole.Mark.TxID < acknowledged {
				t.Fatalf("cut %d, after transaction %d, left %+v, %v", cuts, acknowledged, c, err)
			}
		}
	}
	fs.SetHook(func(disk.Op, string) error { cut(); return nil })
	// The old copy is extended while the new one arrives.
	for _, piece := range [][]byte{old[2], next[0], old[3], next[1], next[2], next[3], next[4]} {
		must(0, h.Put(piece))
		acknowledged = h.Mark().TxID
		cut()
	}
	if files := fs.Files(); len(files) != 2 || acknowledged != 5 {
		t.Fatalf("transaction %d is in %v", acknowledged, files)
	}
}
