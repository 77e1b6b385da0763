package namespace

import (
	"testing"

	"pgregory.net/rapid"

	"dfsctl/wire"
)

func TestATailIsAMapThatSurvivesItsRow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, want := inode{id: 20, kind: wire.FileKind(rapid.IntRange(0, 2).Draw(t, "kind"))}, map[tag]string{}
		plain := len(n.appendTo(nil))
		for range rapid.IntRange(0, 20).Draw(t, "changes") {
			changed, value := tag(rapid.IntRange(1, 4).Draw(t, "tag")*50), rapid.StringN(0, 3, -1).Draw(t, "value")
			n.tail, want[changed] = n.tail.with(changed, value), value
		}
		var read inode
		if read.decode(n.appendTo(nil)); read != n {
			t.Fatalf("%+v came back as %+v", n, read)
		}
		for changed, value := range want {
			if got := read.tail.get(changed); got != value {
				t.Fatalf("tag %d has %q, want %q", changed, got, value)
			}
			read.tail = read.tail.with(changed, "")
		}
		if got := len(read.appendTo(nil)); got != plain {
			t.Fatalf("without attributes it takes %d bytes, want %d", got, plain)
		}
	})
}

func TestASymbolicLinkIsListedAndNeverReadAsAFile(t *testing.T) {
	user := &wire.Identity{Name: "root", Role: wire.RoleAdmin}
	ns := New(wire.Level2, wire.DefaultPolicy(), wire.TokenKey{ID: 1}, 1000)
	ns.LastEdit = 1
	ns.attach(rootID, "link", inode{id: ns.newFileID(), kind: wire.KindSymlink, tail: tail("").with(tagTarget, "../there")})
	page, listed := wire.Listing{Level: wire.Level2}, wire.FileStatus{}
	if _, err := ns.List(user, &wire.ListRequest{Path: "/"}, &page); err != nil {
		t.Fatal(err)
	}
	err := wire.ParseListing(page.Payload, func(s *wire.FileStatus) bool { listed = *s; return true })
	if status, _ := ns.Lstat(user, "/link"); err != nil || listed != status || status.Kind() != wire.KindSymlink || status.Target != "../there" {
		t.Fatalf("it is %+v, and listed as %+v (%v)", status, listed, err)
	}
	if _, err := ns.Locate(user, &wire.LocateRequest{Path: "/link"}, 1); wire.KindOf(err) != wire.IsLink {
		t.Fatalf("reading it gave %v", err)
	}
}
