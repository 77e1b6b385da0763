package namespace_test

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"io"
	"os"
	"testing"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// testdata/level1.gz holds random histories, refused edits among them. Each is the number of its
// entries, the entries, and the SHA-256 of all the outcomes and the last image that release 0.1 made
// of them. It is never written again.
func TestLevel1IsAppliedAsRelease01AppliedIt(t *testing.T) {
	file, err := os.Open("testdata/level1.gz")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	data, err := io.ReadAll(unpacked)
	if err != nil || len(data) == 0 {
		t.Fatalf("read %d bytes: %v", len(data), err)
	}
	for u, history := (wire.Unpacker{Rest: data}), 0; len(u.Rest) > 0; history++ {
		h := &harness{t: t, ns: namespace.New(wire.Level1, wire.DefaultPolicy(), wire.TokenKey{ID: 1, Secret: []byte("secret")}, startOf2027)}
		sum := sha256.New()
		for range u.Uint() {
			outcome, err := wire.Marshal(h.replay(u.Bytes()))
			h.expect(err, nil)
			sum.Write(outcome)
		}
		if sum.Write(h.bytesOf(h.ns.Image())); !bytes.Equal(sum.Sum(nil), u.Bytes()) {
			t.Errorf("history %d has another result: a rule that changes belongs in levels.go", history)
		}
	}
}

func TestLevel1LogsNothingThatRelease01CannotApply(t *testing.T) {
	h := newHarnessAt(t, wire.Level1)
	for _, err := range []error{
		namespace.Pin.Check(wire.Level1, &wire.PinRequest{Path: "/f"}),
		namespace.Delete.Check(wire.Level1, &wire.DeleteRequest{Path: "/f", If: &wire.Condition{}}),
		namespace.Concat.Check(wire.Level1, &wire.ConcatRequest{Target: "/f", Sources: []string{"/g", wire.PathIn(1, "h")}}),
		namespace.SetPolicy.Check(wire.Level1, &wire.SetPolicyRequest{Keys: []string{"replication"}}),
	} {
		h.expect(err, wire.Incompatible)
	}
	h.expect(namespace.Delete.Check(wire.Level1, &wire.DeleteRequest{Path: "/@1", Only: 7}), nil)
	h.expect(namespace.Pin.Check(wire.Level2, &wire.PinRequest{Path: "/f"}), nil)
}

func TestNamesWithSpacesNeedLevel2(t *testing.T) {
	for level, want := range map[wire.Level]error{wire.Level1: wire.Invalid, wire.Level2: nil} {
		c := newHarnessAt(t, level).connect(admin)
		try(c, namespace.SetAttributes, &wire.SetAttributesRequest{Path: "/", Attributes: wire.Attributes{Group: "domain users"}}, want)
	}
}

func TestALevelThatIsNotKnownStopsTheLog(t *testing.T) {
	h := newHarness(t)
	entry, err := namespace.RaiseLevel.Encode(h.now, nameNode, &namespace.RaiseLevelRequest{Level: wire.NewestLevel + 1})
	h.expect(err, nil)
	if _, err := h.ns.Apply(h.txid+1, entry); err == nil {
		t.Fatal("it was applied")
	}
}

func TestPolicyChangesKeyByKey(t *testing.T) {
	c := newHarness(t).connect(admin)
	want := wire.DefaultPolicy()
	want.Replication = 2
	try(c, namespace.SetPolicy, &wire.SetPolicyRequest{Policy: wire.Policy{Replication: 2}, Keys: []string{"replication"}}, nil)
	try(c, namespace.SetPolicy, &wire.SetPolicyRequest{Version: c.ns.Settings.Version, Keys: []string{"colour"}}, wire.Invalid)
	if got := *c.ns.Policy(); got != want {
		t.Fatalf("the policy is %+v", got)
	}
}

func TestNoIDOrVersionComesTwiceAcrossARestore(t *testing.T) {
	for level, restore := range map[wire.Level]func(*harness){
		wire.Level1: func(h *harness) { // the DataNodes tell it of the level that it had
			mustApply(h, namespace.RaiseLevel, nameNode, &namespace.RaiseLevelRequest{Level: wire.Level2, Again: true})
		},
		wire.Level2: func(*harness) {},
	} {
		c := newHarnessAt(t, level).connect(admin)
		backup, edits := c.ns.Image(), len(c.log)
		mustApply(c.harness, namespace.RaiseLevel, nameNode, &namespace.RaiseLevelRequest{Level: wire.Level2})
		var last wire.FileStatus
		for range 3 {
			for _, path := range []string{"/a", "/b", "/c", "/d"} {
				c.put(path, 1)
			}
			first, _ := c.ns.Stat(admin, "/a")
			if first.ID <= last.ID || first.Version <= last.Version {
				t.Fatalf("from level %d, %+v came after %+v", level, first, last)
			}
			last, _ = c.ns.Stat(admin, "/d")
			h := c.restore(backup, edits)
			mustApply(h, namespace.Restored, nameNode, &wire.Empty{})
			restore(h)
			c = h.connect(admin)
		}
	}
}
