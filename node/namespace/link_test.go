package namespace_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

func (c *client) symlink(target, path string) {
	c.t.Helper()
	try(c, namespace.Symlink, &wire.SymlinkRequest{Path: path, Target: target, Parents: true}, nil)
}

func (c *client) makeDirOf(owner string, mode wire.Mode, path string) wire.FileID {
	c.t.Helper()
	try(c, namespace.Mkdir, &wire.MkdirRequest{Path: path, Mode: mode, Parents: true}, nil)
	try(c, namespace.SetAttributes, &wire.SetAttributesRequest{Path: path, Attributes: wire.Attributes{Owner: owner, Mode: &mode}}, nil)
	return c.stat(path).ID
}

// wantResolved takes a path or a kind of error for want.
func (c *client) wantResolved(r wire.ResolveLinksRequest, want any) {
	c.t.Helper()
	reply, err := c.ns.ResolveLinks(c.user, &r)
	if want != any(reply.Path) && want != any(wire.KindOf(err)) {
		c.t.Fatalf("for %s, %+v leads to %q (%v), want %v", c.user.Name, r, reply.Path, err, want)
	}
}

func reading(path string) wire.ResolveLinksRequest { return wire.ResolveLinksRequest{Path: path} }

func changing(path string) wire.ResolveLinksRequest {
	return wire.ResolveLinksRequest{Path: path, Change: true}
}

func TestLinksResolveAsOnThisMachine(t *testing.T) {
	kinds := map[error]wire.Kind{fs.ErrNotExist: wire.NotFound, syscall.ENOTDIR: wire.NotDirectory, syscall.ELOOP: wire.LinkLoop}
	outcomes := map[wire.Kind]int{}
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 0))
		draw := func(names ...string) string {
			parts := make([]string, 1+random.IntN(3))
			for i := range parts {
				parts[i] = names[random.IntN(len(names))]
			}
			return strings.Join(parts, "/")
		}
		top, err := filepath.EvalSymlinks(t.TempDir())
		top += strings.Repeat("/x", 12) // so that no target climbs out
		c := newHarness(t).connect(admin)
		c.expect(errors.Join(err, os.MkdirAll(top, 0o755)), nil)
		c.makeDirOf("root", 0o755, top)
		for range 40 {
			path, target := top+"/"+draw("a", "b", "c"), draw("a", "b", "c", "..", ".", "a/")
			if random.IntN(4) == 0 {
				target = top + "/" + target
			}
			if parent, err := c.ns.Stat(admin, filepath.Dir(path)); err != nil || !parent.Dir {
				continue
			} else if _, err := c.ns.Lstat(admin, path); err == nil {
				continue
			}
			switch random.IntN(6) {
			case 0:
				c.put(path, 1)
				err = os.WriteFile(path, nil, 0o644)
			case 1, 2:
				c.makeDirOf("root", 0o755, path)
				err = os.Mkdir(path, 0o755)
			default:
				c.symlink(target, path)
				err = os.Symlink(target, path)
			}
			c.expect(err, nil)
		}
		for range 40 {
			r := wire.ResolveLinksRequest{Path: top + "/" + draw("a", "b", "c"), KeepLast: random.IntN(3) == 0}
			want, wantErr := os.Stat(r.Path)
			if r.KeepLast {
				want, wantErr = os.Lstat(r.Path)
			}
			reply, err := c.ns.ResolveLinks(admin, &r)
			if err == nil {
				_, err = c.ns.Lstat(admin, reply.Path)
			}
			agree := false
			for errno, kind := range kinds {
				agree = agree || errors.Is(wantErr, errno) && errors.Is(err, kind)
			}
			if got, _ := os.Lstat(reply.Path); !agree && (err != nil || wantErr != nil || !os.SameFile(got, want)) {
				t.Fatalf("seed %d: %+v leads to %q (%v), and this machine says %v", seed, r, reply.Path, err, wantErr)
			}
			if reply.Path != r.Path {
				outcomes[wire.KindOf(err)]++
			}
		}
	}
	if len(outcomes) != len(kinds)+1 {
		t.Fatalf("the paths with links had only the outcomes %v", outcomes)
	}
}

func TestAPathLeadsThroughFortyLinks(t *testing.T) {
	c := newHarness(t).connect(admin)
	c.put("/0", 1)
	for i := 1; i <= wire.MaxLinks+1; i++ {
		c.symlink(fmt.Sprint(i-1), fmt.Sprint("/", i))
	}
	c.wantResolved(reading("/40"), "/0")
	c.wantResolved(reading("/41"), wire.LinkLoop)
	c.symlink(strings.Repeat("./", 2000), "/long")
	c.wantResolved(reading("/long/0"), "/0")
	c.wantResolved(reading("/long/long/long/0"), wire.LinkLoop)
}

func TestARelativeLinkStaysInItsSnapshot(t *testing.T) {
	c := newHarness(t).connect(admin)
	c.put("/data/v1/file", 1)
	c.symlink("../v1", "/data/links/relative")
	c.symlink("../../data/v1", "/data/links/around")
	c.symlink("/data/v1", "/data/links/absolute")
	c.symlink("data", "/alias")
	c.symlink("data/.snapshot/monday", "/monday")
	try(c, namespace.CreateSnapshot, &wire.SnapshotRequest{Path: "/data", Name: "monday"}, nil)
	try(c, namespace.Symlink, &wire.SymlinkRequest{Path: "/data/links/relative", Target: "/", Overwrite: true}, nil)
	c.wantResolved(reading("/alias/.snapshot/monday/links/relative/file"), "/data/.snapshot/monday/v1/file")
	c.wantResolved(reading("/monday/links/relative"), "/data/.snapshot/monday/v1")
	c.wantResolved(reading("/monday/links/around"), wire.NotFound)
	c.wantResolved(reading("/monday/links/absolute"), "/data/v1")
	c.wantResolved(reading("/alias/.snapshot"), "/data/.snapshot")
}

func TestAPathFromAnIDLearnsNoNamesAboveIt(t *testing.T) {
	c := newHarness(t).connect(admin)
	above, dir := c.makeDirOf("root", 0o711, "/secret name"), c.makeDirOf("root", 0o755, "/secret name/dir")
	c.symlink("sub/file", "/secret name/dir/down")
	c.symlink("../file", "/secret name/dir/up")
	c.symlink("../../../file", "/secret name/dir/top")
	c.put("/secret name/dir/sub/file", 1)
	user := c.connect(eve)
	user.wantResolved(reading(wire.PathIn(dir, "down")), wire.PathIn(dir, "sub/file"))
	user.wantResolved(reading(wire.PathIn(dir, "up")), wire.PathIn(above, "file"))
	user.wantResolved(reading(wire.PathIn(dir, "top")), "/file")
	c.makeDirOf("root", 0o700, "/secret name")
	user.wantResolved(reading(wire.PathIn(dir, "down")), wire.Denied)
}

func TestALinkCannotProbeAClosedDirectory(t *testing.T) {
	c := newHarness(t).connect(admin)
	c.makeDirOf("root", 0o700, "/closed")
	c.put("/closed/there/file", 1)
	user := c.connect(eve)
	for i, target := range []string{"/closed/there", "/closed/absent", "/closed/there/../..", "/closed/.."} {
		link := fmt.Sprint("/user/eve/", i)
		user.symlink(target, link)
		user.wantResolved(reading(link), wire.Denied)
	}
}

func TestAUsersLinkDoesNotMisleadOthers(t *testing.T) {
	c := newHarness(t).connect(admin)
	c.makeDirOf("etl", 0o755, "/warehouse")
	c.makeDirOf("root", 0o1777, "/tmp")
	user, etl := c.connect(eve), c.connect(&wire.Identity{Name: "etl", Role: wire.RoleUser})
	other := c.connect(&wire.Identity{Name: "other", Role: wire.RoleAdmin})
	user.symlink("/warehouse", "/user/eve/out")
	user.symlink("v2", "/user/eve/current")
	user.symlink("/warehouse", "/tmp/out")
	c.symlink("/warehouse", "/tmp/by admin")
	user.symlink("/tmp/by admin", "/user/eve/indirect")
	c.put("/user/eve/v2/made by admin/file", 1)

	c.wantResolved(reading("/user/eve/out/table"), "/warehouse/table")
	c.wantResolved(changing("/user/eve/out/table"), wire.Denied)
	c.wantResolved(changing("/user/eve/indirect"), wire.Denied)
	c.wantResolved(changing("/user/eve/current/made by admin/new"), "/user/eve/v2/made by admin/new")
	other.wantResolved(changing("/tmp/by admin/table"), "/warehouse/table")
	etl.wantResolved(changing("/tmp/by admin/table"), "/warehouse/table")
	etl.wantResolved(reading("/tmp/out/table"), wire.Denied)
	user.wantResolved(reading("/tmp/out/table"), "/warehouse/table")

	try(c, namespace.SetAttributes, &wire.SetAttributesRequest{Path: "/tmp/by admin", NoFollow: true, Attributes: wire.Attributes{Owner: "eve"}}, nil)
	other.wantResolved(changing("/tmp/by admin/table"), wire.Denied)
	touch := &wire.SetAttributesRequest{Path: "/tmp/out", NoFollow: true, Attributes: wire.Attributes{ModTime: new(wire.Time(1))}}
	try(etl, namespace.SetAttributes, touch, wire.Denied)
	try(user, namespace.SetAttributes, touch, nil)
}

func TestLinksCountTowardsQuotas(t *testing.T) {
	c := newHarness(t).connect(admin)
	c.makeDirOf("root", 0o755, "/small")
	try(c, namespace.SetGuard, &wire.SetGuardRequest{Path: "/small", Names: new(int64(3)), Space: new(int64(10))}, nil)
	c.symlink("123456", "/small/a")
	try(c, namespace.Symlink, &wire.SymlinkRequest{Path: "/small/b", Target: "12345"}, wire.OverQuota)
	c.symlink("1", "/small/b")
	try(c, namespace.Symlink, &wire.SymlinkRequest{Path: "/small/c", Target: "1"}, wire.OverQuota)
}
