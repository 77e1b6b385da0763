package namespace_test

import (
	"bytes"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

var (
	olga = &wire.Identity{Name: "olga", Role: wire.RoleUser, Groups: []string{"dev"}}
	dave = &wire.Identity{Name: "dave", Role: wire.RoleUser, Groups: []string{"dev"}}
	gus  = &wire.Identity{Name: "gus", Role: wire.RoleUser, Groups: []string{"audit"}}
)

func (h *harness) acl(path string) wire.ACL {
	h.t.Helper()
	reply, err := h.ns.ACL(admin, &wire.InspectRequest{Path: path})
	h.expect(err, nil)
	return reply.ACL
}

func (h *harness) parse(entries string) *wire.ACL {
	h.t.Helper()
	acl, err := wire.ParseACL(entries)
	h.expect(err, nil)
	return &acl
}

func (h *harness) expectACL(path, want string) {
	h.t.Helper()
	if got := h.acl(path); got.String() != h.parse(want).String() {
		h.t.Fatalf("%s has %v, want %s", path, got, want)
	}
}

func (h *harness) expectMode(path string, want wire.Mode) {
	h.t.Helper()
	if got := h.stat(path).Mode; got != want {
		h.t.Fatalf("%s has mode %04o, want %04o", path, got, want)
	}
}

func (h *harness) expectReader(user *wire.Identity, path string, kind error) {
	h.t.Helper()
	_, err := h.ns.Locate(user, &wire.LocateRequest{Path: path}, 1)
	h.expect(err, kind)
}

func (h *harness) expectXattrs(user *wire.Identity, path, want string) {
	h.t.Helper()
	reply, err := h.ns.Xattrs(user, &wire.InspectRequest{Path: path})
	if h.expect(err, nil); fmt.Sprintf("%s", reply.Xattrs) != want {
		h.t.Fatalf("%s has %s, want %s", path, reply.Xattrs, want)
	}
}

func (c *client) setfacl(path, entries string) {
	c.t.Helper()
	try(c, namespace.EditACL, &wire.EditACLRequest{Path: path, Action: wire.ACLModify, Entries: *c.parse(entries)}, nil)
}

func (c *client) stripACL(path string) {
	c.t.Helper()
	try(c, namespace.EditACL, &wire.EditACLRequest{Path: path, Action: wire.ACLRemoveAll}, nil)
}

func (c *client) setfattr(path, name, value string, kind error) {
	c.t.Helper()
	try(c, namespace.SetXattr, &wire.SetXattrRequest{Path: path, Xattr: wire.Xattr{Name: name, Value: []byte(value)}}, kind)
}

// newTeam gives olga the directory /team, which only she and the group dev can enter.
func newTeam(t *testing.T) (root, owner *client) {
	root = newHarness(t).connect(admin)
	root.chmod("/", 0o777)
	try(root, namespace.Mkdir, &wire.MkdirRequest{Path: "/team", Mode: 0o750, Owner: olga.Name, Group: "dev"}, nil)
	t.Cleanup(func() { root.expect(root.ns.RecountHolders(), nil) })
	return root, root.connect(olga)
}

func TestTheUmaskAndDefaultACLsDecideNewModes(t *testing.T) {
	root, c := newTeam(t)
	try(root, namespace.SetPolicy, &wire.SetPolicyRequest{Policy: wire.Policy{Umask: "027"}, Keys: []string{"umask"}, Version: c.ns.Settings.Version}, nil)
	try(c, namespace.Mkdir, &wire.MkdirRequest{Path: "/team/shared", Mode: 0o770}, nil)
	c.setfacl("/team/shared", "d:g:audit:rwx,d:o::r-x")
	mode := wire.Attributes{Mode: new(wire.Mode(0o657))}
	for i, row := range []struct {
		request               wire.CreateRequest
		plain, parent, shared wire.Mode
	}{
		{wire.CreateRequest{}, 0o640, 0o750, 0o664},
		{wire.CreateRequest{Umask: "002"}, 0o664, 0o775, 0o664},
		{wire.CreateRequest{Umask: "777"}, 0, 0o300, 0o664},
		{wire.CreateRequest{Attributes: mode, Masked: true}, 0o650, 0o750, 0o655},
		{wire.CreateRequest{Attributes: mode, Umask: "077"}, 0o657, 0o700, 0o655},
		{wire.CreateRequest{Attributes: mode, ExactMode: true}, 0o657, 0o750, 0o657},
	} {
		for dir, want := range map[string][2]wire.Mode{"/team": {row.plain, row.parent}, "/team/shared": {row.shared, 0o775}} {
			parent := fmt.Sprint(dir, "/", i)
			row.request.Path = parent + "/f"
			try(c, namespace.Create, &row.request, nil)
			c.expectMode(row.request.Path, want[0])
			c.expectMode(parent, want[1])
		}
	}
	c.expectACL("/team/shared/0/f", "u::rw,g::rwx,g:audit:rwx,m::rw,o::r")
	try(c, namespace.Create, &wire.CreateRequest{Path: "/team/shared/bare", Attributes: wire.Attributes{Mode: new(wire.Mode(0o640)), ACL: &wire.ACL{}}}, nil)
	c.expectACL("/team/shared/bare", "u::rw,g::r,o::-")
	try(c, namespace.Create, &wire.CreateRequest{Path: "/team/odd", Umask: "9"}, wire.Invalid)
}

func TestAStagedTreeInheritsAsInItsPlaceAndStaysPrivate(t *testing.T) {
	_, c := newTeam(t)
	c.chmod("/team", wire.Setgid|0o750)
	c.setfacl("/team", "g:audit:rx,d:g:audit:rx")
	stage := try(c, namespace.OpenStage, &wire.OpenStageRequest{Path: "/team/staged"}, nil).File.ID
	c.put(wire.PathIn(stage, wire.StagedTree+"/f"), 1)
	c.expectReader(gus, wire.PathIn(stage, wire.StagedTree+"/f"), wire.Denied)
	try(c, namespace.Rename, &wire.RenameRequest{From: wire.PathIn(stage, wire.StagedTree), To: "/team/staged"}, nil)
	c.put("/team/direct/f", 1)
	for _, below := range []string{"", "/f"} {
		c.expectACL("/team/staged"+below, c.acl("/team/direct"+below).String())
		c.expectMode("/team/staged"+below, c.stat("/team/direct"+below).Mode)
	}
	c.expectReader(gus, "/team/staged/f", nil)
}

func TestAReplacementKeepsTheACLAndLendsNoRights(t *testing.T) {
	_, c := newTeam(t)
	c.chmod("/team", 0o770)
	c.put("/team/f", 1)
	c.setfacl("/team", "d:g:audit:rwx")
	c.setfacl("/team/f", "u:dave:rwx,u:eve:-")
	const kept = "u::rw,u:dave:rwx,u:eve:-,g::r,"
	replace := func(c *client, a wire.Attributes, exact bool) {
		try(c, namespace.Create, &wire.CreateRequest{Path: "/team/f", Overwrite: true, Masked: true, ExactMode: exact, Attributes: a}, nil)
	}
	c.chmod("/team/f", wire.Setuid|wire.Setgid|0o674)
	replace(c.connect(dave), wire.Attributes{}, false)
	c.expectMode("/team/f", 0o674)
	replace(c, wire.Attributes{Mode: new(wire.FullFileMode)}, false)
	c.expectACL("/team/f", kept+"m::rw,o::r")
	replace(c, wire.Attributes{ACL: c.parse("u::rw,g::r,u:gus:rw,g:audit:-,o::r")}, false)
	c.expectACL("/team/f", kept+"m::r,o::-")

	c.setfacl("/team/f", "m::rw")
	replace(c.connect(dave), wire.Attributes{Mode: new(wire.Setuid | 0o755), ACL: &wire.ACL{}}, true)
	if got := c.stat("/team/f"); got.Owner != olga.Name || got.Mode != 0o755 || got.HasACL {
		t.Errorf("another user's copy is %+v", got)
	}
}

func TestASnapshotNeedsTheLatestACLToo(t *testing.T) {
	for name, close := range map[string]func(c *client){
		"removed": func(c *client) { c.stripACL("/team/f") },
		"masked":  func(c *client) { c.chmod("/team/f", 0o600) },
		"moved and destroyed": func(c *client) {
			try(c, namespace.Rename, &wire.RenameRequest{From: "/team/f", To: "/elsewhere"}, nil)
			c.setfacl("/elsewhere", "u:gus:-")
			c.destroy("/elsewhere")
		},
		"replaced and destroyed": func(c *client) {
			try(c, namespace.Create, &wire.CreateRequest{Path: "/team/f", Overwrite: true, ExactMode: true, Attributes: wire.Attributes{ACL: c.parse("u::rw,g::r,u:eve:r,o::-")}}, nil)
			c.destroy("/team/f")
		},
	} {
		t.Run(name, func(t *testing.T) {
			root, c := newTeam(t)
			c.put("/team/f", 1)
			c.chmod("/team/f", 0o640)
			c.setfacl("/team", "g:audit:rx")
			c.snapshot("/team", 0)
			c.setfacl("/team/f", "g:audit:r")
			c.snapshot("/team", 1)
			c.expectReader(gus, "/team/.snapshot/0/f", wire.Denied)
			c.expectReader(gus, "/team/.snapshot/1/f", nil)
			close(c)
			c.reclaimAll()
			c.expectReader(gus, "/team/.snapshot/1/f", wire.Denied)
			if closed := c.stat("/team/.snapshot/1/f").Closed; closed != 0o040 {
				t.Errorf("it has lost %04o", closed)
			}
			c.expectACL("/team/.snapshot/1/f", "u::rw,g::r,g:audit:r,m::r,o::-")

			root.removeSnapshots()
			root.destroy("/team")
			try(root, namespace.EmptyTrash, &wire.EmptyTrashRequest{}, nil)
			if c.reclaimAll(); c.ns.InternedValues() != 0 {
				t.Errorf("%d ACLs outlive their files", c.ns.InternedValues())
			}
		})
	}
}

func TestWhatComesBackFromTheTrashIsNoMoreOpen(t *testing.T) {
	root, c := newTeam(t)
	restore := func(path string) {
		try(c, namespace.RestoreTrash, &wire.RestoreTrashRequest{Path: path, ID: c.ns.FindInTrash(olga, path), Swap: true}, nil)
	}
	c.put("/team/dir/f", 1)
	c.setfacl("/team/dir", "u:dave:-,d:u:dave:-")
	former := c.acl("/team/dir").String()
	try(c, namespace.Delete, &wire.DeleteRequest{Path: "/team/dir/f"}, nil)
	c.destroy("/team/dir")
	restore("/team/dir/f")
	c.expectACL("/team/dir", former)

	// Another directory has taken the name, with the same mode and no ACL.
	try(c, namespace.Delete, &wire.DeleteRequest{Path: "/team/dir/f"}, nil)
	c.destroy("/team/dir")
	try(c, namespace.Mkdir, &wire.MkdirRequest{Path: "/team/dir", Mode: 0o755}, nil)
	restore("/team/dir/f")
	c.expectReader(dave, "/team/dir/f", wire.Denied)

	// The newer version has been closed to one user.
	c.put("/team/g", 1)
	try(c, namespace.Create, &wire.CreateRequest{Path: "/team/g", Overwrite: true}, nil)
	c.setfacl("/team/g", "u:dave:-")
	restore("/team/g")
	c.expectReader(dave, "/team/g", wire.Denied)

	// An owner sees what another deleted only if the ACLs above let her reach it.
	for entries, items := range map[string]int{"u:gus:x": 1, "u:gus:-,o::rx": 0} {
		try(root, namespace.EmptyTrash, &wire.EmptyTrashRequest{}, nil)
		c.setfacl("/team", entries)
		try(root, namespace.Create, &wire.CreateRequest{Path: "/team/his", Attributes: wire.Attributes{Owner: gus.Name}}, nil)
		try(c, namespace.Delete, &wire.DeleteRequest{Path: "/team/his"}, nil)
		if got := c.trash(gus, wire.ListTrashRequest{}); len(got) != items {
			t.Errorf("with %s, its owner sees %v", entries, got)
		}
	}
}

func TestAConcatGivesNoNamedUserMoreToRead(t *testing.T) {
	_, c := newTeam(t)
	for _, name := range []string{"/team/target", "/team/alike", "/team/closed"} {
		c.put(name, 1)
		c.setfacl(name, "u:dave:r")
	}
	c.setfacl("/team/closed", "u:dave:-")
	try(c, namespace.Concat, &wire.ConcatRequest{Target: "/team/target", Sources: []string{"/team/alike"}}, nil)
	c.expectReader(dave, "/team/target", nil)
	try(c, namespace.Concat, &wire.ConcatRequest{Target: "/team/target", Sources: []string{"/team/closed"}}, nil)
	c.expectReader(dave, "/team/target", wire.Denied)
}

func TestExtendedAttributesHaveOwnersLimitsAndQuotas(t *testing.T) {
	root, c := newTeam(t)
	c.put("/team/f", 10)
	for _, name := range []string{"trusted.t", "security.capability"} {
		c.setfattr("/team/f", name, "no", wire.Denied)
		root.setfattr("/team/f", name, "1", nil)
	}
	for _, name := range []string{"", "plain", "user.", "system.posix_acl_access", "user.a\nb", "user.\xff", "user." + strings.Repeat("n", 251)} {
		root.setfattr("/team/f", name, "", wire.Invalid)
	}
	one := wire.Xattr{Name: "user.a"}
	try(c, namespace.SetXattr, &wire.SetXattrRequest{Path: "/team/f", Xattr: one, ReplaceOnly: true}, wire.NoAttribute)
	try(c, namespace.SetXattr, &wire.SetXattrRequest{Path: "/team/f", Xattr: one, CreateOnly: true}, nil)
	try(c, namespace.SetXattr, &wire.SetXattrRequest{Path: "/team/f", Xattr: one, CreateOnly: true}, wire.Exists)
	c.setfattr("/team/f", "user.long", strings.Repeat("v", wire.MaxXattrBytes-20), wire.Invalid)
	try(c, namespace.SetAttributes, &wire.SetAttributesRequest{Path: "/team/f", Attributes: wire.Attributes{Xattrs: &wire.Xattrs{{Name: "user.b", Value: []byte("2")}}}}, nil)
	c.expectXattrs(dave, "/team/f", "[{security.capability 1} {user.b 2}]")
	c.appendBlock("/team/f")
	c.expectXattrs(admin, "/team/f", "[{trusted.t 1} {user.b 2}]")

	const used = 3*11 + len("trusted.t1user.b2")
	try(root, namespace.SetGuard, &wire.SetGuardRequest{Path: "/team", Space: new(int64(used + 10))}, nil)
	c.setfattr("/team", "user.c", "12345", wire.OverQuota)
	c.setfattr("/team", "user.c", "1234", nil)
	c.setfattr("/team/f", "user.b", "22", wire.OverQuota)
	some := &wire.Xattrs{one}
	try(c, namespace.Create, &wire.CreateRequest{Path: "/team/g", Attributes: wire.Attributes{Xattrs: some}}, wire.OverQuota)
	try(c, namespace.Mkdir, &wire.MkdirRequest{Path: "/team/g", Xattrs: some}, wire.OverQuota)
	try(c, namespace.Mkdir, &wire.MkdirRequest{Path: "/g", Xattrs: some}, nil)
	try(c, namespace.Rename, &wire.RenameRequest{From: "/g", To: "/team/g"}, wire.OverQuota)
	try(c, namespace.RemoveXattr, &wire.RemoveXattrRequest{Path: "/team/f", Name: "user.b"}, nil)
	try(c, namespace.Rename, &wire.RenameRequest{From: "/g", To: "/team/g"}, nil)
}

func TestLevel1HasNoACLsOrSetID(t *testing.T) {
	c := newHarnessAt(t, wire.Level1).connect(admin)
	setuid := &wire.MkdirRequest{Path: "/d", Mode: wire.Setuid}
	try(c, namespace.Mkdir, setuid, wire.Invalid)
	for _, err := range []error{
		namespace.Mkdir.Check(wire.Level1, setuid),
		namespace.Create.Check(wire.Level1, &wire.CreateRequest{Attributes: wire.Attributes{ACL: &wire.ACL{}}}),
		namespace.SetAttributes.Check(wire.Level1, &wire.SetAttributesRequest{Attributes: wire.Attributes{Xattrs: &wire.Xattrs{}}}),
		namespace.SetPolicy.Check(wire.Level1, &wire.SetPolicyRequest{Policy: wire.Policy{Umask: "077"}}),
		namespace.EditACL.Check(wire.Level1, &wire.EditACLRequest{}),
	} {
		c.expect(err, wire.Incompatible)
	}
}

// fill makes files in /team, after edits that use up some numbers of ACLs, and keeps no log.
func fill(t fataler, files int, acl string) *harness {
	c := newHarness(t).connect(admin)
	try(c, namespace.Mkdir, &wire.MkdirRequest{Path: "/team", Mode: 0o755}, nil)
	for i := range 1000 {
		c.setfacl("/team", fmt.Sprint("u:", i, ":r"))
		c.stripACL("/team")
	}
	if acl != "" {
		c.setfacl("/team", acl)
	}
	for i := range files {
		try(c, namespace.Create, &wire.CreateRequest{Path: fmt.Sprintf("/team/%03d/part-%05d", i/10_000, i%10_000)}, nil)
		c.log = nil
	}
	return c.harness
}

const teamACL = "g:dev:rwx,g:audit:rx,u:eve:-,d:g:dev:rwx,d:g:audit:rx,d:u:eve:-"

// extraBytes returns how much more of the heap, and of an image, each of many files takes if they share an ACL.
func extraBytes(t testing.TB, files int) (heap, image float64) {
	for sign, acl := range map[float64]string{-1: "", +1: teamACL} {
		var before, after runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&before)
		h := fill(hurried{t}, files, acl)
		runtime.GC()
		runtime.ReadMemStats(&after)
		if h.stat("/team/000/part-00000").HasACL != (acl != "") {
			t.Fatalf("the files did not inherit %q", acl)
		}
		var written bytes.Buffer
		_, err := h.ns.Image().WriteTo(&written)
		h.expect(err, nil)
		each := (float64(after.HeapAlloc) - float64(before.HeapAlloc)) / float64(files)
		t.Logf("%.1f bytes of heap for each file with %q", each, acl)
		heap, image = heap+sign*each, image+sign*float64(written.Len())/float64(files)
	}
	return heap, image
}

// hurried spares each edit the cost of Helper.
type hurried struct{ testing.TB }

func (hurried) Helper() {}

func TestFilesThatShareAnACLCostAtMostFourBytesMore(t *testing.T) {
	if heap, image := extraBytes(t, 100_000); heap > 4 || image > 4 {
		t.Errorf("each takes %.1f bytes more of the heap, and %.1f of an image", heap, image)
	}
}

func BenchmarkMemoryOfAMillionFilesWithOneACL(b *testing.B) {
	for b.Loop() {
		heap, _ := extraBytes(b, 1_000_000)
		b.ReportMetric(heap, "extra-B/file")
	}
}

func BenchmarkStat(b *testing.B) {
	for name, acl := range map[string]string{"plain": "", "acl": teamACL} {
		b.Run(name, func(b *testing.B) {
			h := fill(hurried{b}, 20_000, acl)
			b.ReportAllocs()
			for b.Loop() {
				if _, err := h.ns.Stat(gus, "/team/001/part-01234"); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
