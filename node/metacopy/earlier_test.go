package metacopy

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

func putAll(h *Holder, pieces [][]byte) {
	for _, piece := range pieces {
		must(0, h.Put(piece))
	}
}

func earlierIDs(h *Holder) (ids string) {
	for _, raw := range h.State().Earlier {
		ids += must(parseHead(raw)).Copy
	}
	return ids
}

func TestRestoresInARowLeaveTheLongestAndTheLatestCopiesForAWeek(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		authority := must(wire.NewAuthority(time.Now()))
		fs := store(t, makeCopy(authority, wire.RoleNameNode, "A", 0, 2, 9))
		h := holderOn(fs)
		for i, id := range []string{"B", "C", "D", "E"} {
			putAll(h, makeCopy(authority, wire.RoleNameNode, id, uint64(i+1), 2, 3))
		}
		putAll(h, makeCopy(authority, wire.RoleNameNode, "F", 4, 4, 4)) // a checkpoint supersedes nothing
		time.Sleep(keepEarlierFor - time.Hour)
		must(0, h.Drop(h.State().Head, 5))
		if h = holderOn(fs); earlierIDs(h) != "AFD" || len(fs.Files()) != 6 {
			t.Fatalf("kept %s in %v", earlierIDs(h), fs.Files())
		}
		places := []Place{OnVolume(fs, "/v")}
		for txid, want := range map[wire.TxID]string{0: "A", 4: "F"} {
			if c, _, err := RecoverEarlier(t.Context(), authority, places, txid); err != nil || c.Head.Copy != want {
				t.Fatalf("transaction %d gave %+v, %v", txid, c, err)
			}
		}
		if _, err := recoverFrom(t, authority, fs); !errors.Is(err, wire.NotFound) {
			t.Fatalf("an earlier copy passed for the current one: %v", err)
		}
		time.Sleep(2 * time.Hour)
		if must(0, h.Tidy()); earlierIDs(h) != "F" || len(fs.Files()) != 2 {
			t.Fatalf("after a week, kept %s in %v", earlierIDs(h), fs.Files())
		}
	})
}

func TestAPowerCutDuringARestoreLeavesTheCopyFromBefore(t *testing.T) {
	authority := must(wire.NewAuthority(time.Now()))
	fs, rng := store(t, makeCopy(authority, wire.RoleNameNode, "A", 0, 2, 4)), rand.New(rand.NewPCG(1, 2))
	h, pieces := holderOn(fs), makeCopy(authority, wire.RoleNameNode, "B", 1, 2, 2)
	elsewhere := OnVolume(store(t, pieces), "/v")
	cut := func(disk.Op, string) error {
		for range 4 {
			remains := fs.PowerCut(rng)
			must(0, holderOn(remains).Tidy())
			if c, _, err := RecoverEarlier(t.Context(), authority, []Place{OnVolume(remains, "/v"), elsewhere}, 0); err != nil || c.Head.Copy != "A" {
				t.Fatalf("a cut left %+v, %v", c, err)
			}
		}
		return nil
	}
	fs.SetHook(cut)
	putAll(h, pieces)
	must(0, h.Tidy())
}

func TestAVolumeThatWasAwayDuringARestoreKeepsItsCopyUnlessTheAuthorityIsRetired(t *testing.T) {
	old, authority := must(wire.NewAuthority(time.Now())), must(wire.NewAuthority(time.Now()))
	before := makeCopy(old, wire.RoleNameNode, "A", 0, 2, 9)
	first, _, _ := readPiece(bytes.NewReader(before[0]))
	for want, revoked := range map[string]wire.Revocations{"A": nil, "": {first.SealedTo().Retirement()}} {
		away := store(t, before)
		volumes := []Volume{testVolume{store(t, makeCopy(authority, wire.RoleNameNode, "B", 1, 2, 3))}}
		h := OpenHolder(func() []Volume { return volumes })
		must(0, h.DropRetired(revoked))
		volumes = append(volumes, testVolume{away})
		h.Rescan()
		must(0, h.Tidy())
		_, _, err := RecoverEarlier(t.Context(), old, []Place{OnVolume(away, "/v")}, 0)
		if earlierIDs(h) != want || (err == nil) != (want != "") {
			t.Errorf("with %v, kept %q in %v, and got %v", revoked, earlierIDs(h), away.Files(), err)
		}
	}
}

func TestAStartKeepsTheCopyOfAnEarlierEpochOnEitherVolume(t *testing.T) {
	authority := must(wire.NewAuthority(time.Now()))
	for _, epochs := range [][2]uint64{{0, 1}, {1, 0}} {
		var volumes []Volume
		for _, epoch := range epochs {
			volumes = append(volumes, testVolume{store(t, makeCopy(authority, wire.RoleNameNode, "AB"[epoch:epoch+1], epoch, 2, 3))})
		}
		h := OpenHolder(func() []Volume { return volumes })
		if must(0, h.Tidy()); earlierIDs(h) != "A" || must(parseHead(h.State().Head)).Copy != "B" {
			t.Errorf("with the epochs %v, kept %q", epochs, earlierIDs(h))
		}
	}
}

func TestAPassingReadErrorCostsNoEarlierCopy(t *testing.T) {
	old, authority := must(wire.NewAuthority(time.Now())), must(wire.NewAuthority(time.Now()))
	current := makeCopy(old, wire.RoleNameNode, "B", 1, 2, 3)
	failing := store(t, makeCopy(authority, wire.RoleNameNode, "A", 0, 2, 9))
	volumes := []Volume{testVolume{failing}, testVolume{store(t, current)}}
	h := OpenHolder(func() []Volume { return volumes })
	failing.SetHook(func(_ disk.Op, path string) error {
		if strings.Contains(path, earlierPrefix) {
			return syscall.EIO
		}
		return nil
	})
	if h.Tidy() == nil {
		t.Fatal("the error went unnoticed")
	}
	failing.SetHook(func(disk.Op, string) error { return nil })
	first, _, _ := readPiece(bytes.NewReader(current[0]))
	must(0, h.DropRetired(wire.Revocations{first.SealedTo().Retirement()}))
	if must(0, h.Tidy()); earlierIDs(h) != "A" {
		t.Errorf("kept %q in %v", earlierIDs(h), failing.Files())
	}
}

func TestAPassingWriteErrorCostsNoCopyOfAnEarlierEpoch(t *testing.T) {
	authority := must(wire.NewAuthority(time.Now()))
	failing := store(t, makeCopy(authority, wire.RoleNameNode, "A", 0, 2, 9))
	failing.SetHook(func(_ disk.Op, path string) error {
		if strings.Contains(path, earlierPrefix) {
			return syscall.ENOSPC
		}
		return nil
	})
	volumes := []Volume{testVolume{failing}, testVolume{store(t, makeCopy(authority, wire.RoleNameNode, "B", 1, 2, 3))}}
	h := OpenHolder(func() []Volume { return volumes })
	if h.Tidy() == nil || h.Drop(h.State().Head, 1) == nil {
		t.Error("the error went unnoticed")
	}
	failing.SetHook(func(disk.Op, string) error { return nil })
	if must(0, h.Tidy()); earlierIDs(h) != "A" {
		t.Errorf("kept %q in %v", earlierIDs(h), failing.Files())
	}
}

type smallVolume struct {
	testVolume
	capacity, counted int64
}

func (v *smallVolume) Available() int64  { return v.capacity - v.counted }
func (v *smallVolume) Count(bytes int64) { v.counted = bytes }

func TestEarlierCopiesAreCountedAndGiveWayOnlyIfThatHelps(t *testing.T) {
	authority := must(wire.NewAuthority(time.Now()))
	v := &smallVolume{testVolume: testVolume{disk.NewFake()}, capacity: 1 << 20}
	h := OpenHolder(func() []Volume { return []Volume{v} })
	current := makeCopy(authority, wire.RoleNameNode, "C", 2, 2, 3)
	pieces := slices.Concat(makeCopy(authority, wire.RoleNameNode, "A", 0, 2, 9), makeCopy(authority, wire.RoleNameNode, "B", 1, 2, 3), current[:2])
	if putAll(h, pieces); v.counted != int64(len(bytes.Join(pieces, nil))) {
		t.Fatalf("counted %d bytes", v.counted)
	}
	v.capacity = 0
	if err := h.Put(current[2]); !errors.Is(err, wire.NoSpace) || earlierIDs(h) != "AB" {
		t.Fatalf("with no room to gain, got %v and kept %s", err, earlierIDs(h))
	}
	v.capacity = v.counted
	if err := h.Put(current[2]); err != nil || earlierIDs(h) != "A" || len(v.fs.Files()) != 4 {
		t.Fatalf("got %v, and kept %s in %v", err, earlierIDs(h), v.fs.Files())
	}
}
