package library

import (
	"fmt"
	"slices"
	"testing"

	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func (u user) setfacl(path, text string) {
	u.t.Helper()
	entries, err := wire.ParseACL(text)
	check(u.t, err)
	check(u.t, u.ModifyACL(u.ctx, path, entries))
}

func (u user) setfattr(path, name, value string) {
	u.t.Helper()
	check(u.t, u.SetXattr(u.ctx, path, name, []byte(value), client.XattrOptions{}))
}

// labels spells the mode, ACL and extended attributes of each path.
func (u user) labels(paths ...string) (all []string) {
	u.t.Helper()
	for _, path := range paths {
		status, acl, err := u.StatACL(u.ctx, path)
		check(u.t, err)
		xattrs, err := u.Xattrs(u.ctx, path)
		if check(u.t, err); status.HasACL != acl.Extended() || status.HasXattrs != (len(xattrs) > 0) {
			u.t.Fatalf("%s has %v and %s, and the status %+v", path, acl, xattrs, status)
		}
		all = append(all, fmt.Sprintf("%04o %v %s", status.Mode, acl, xattrs))
	}
	return all
}

func TestTheUmaskSparesOnlyTheModesThatAProgramGives(t *testing.T) {
	for _, level := range []wire.Level{wire.Level1, wire.Level2} {
		t.Run(fmt.Sprint(level), func(t *testing.T) {
			c, plain := start(t, cluster.Options{DataNodes: 1, Level: level})
			strict := newUser(t, c, func(config *client.Config) { config.Umask = "077" })
			clusters := wire.Mode(0o022)
			if level > wire.Level1 {
				clusters = 0o002
				check(t, plain.UpdatePolicy(plain.ctx, func(p *wire.Policy) error { p.Umask = "002"; return nil }))
			}
			for umask, u := range map[wire.Mode]user{clusters: plain, 0o077: strict} {
				dir, all := fmt.Sprint("/", umask), wire.Attributes{Mode: new(wire.FullDirMode)}
				check(t, u.MkdirWith(u.ctx, dir, client.MkdirOptions{}))
				check(t, u.Mkdir(u.ctx, dir+"/dir", 0o777))
				u.put(dir+"/unset", nil)
				u.putWith(dir+"/given", nil, client.CreateOptions{Attributes: all})
				u.putWith(dir+"/masked", nil, client.CreateOptions{Attributes: all, Masked: true})
				for name, want := range map[string]wire.Mode{"": 0o777 &^ umask, "/dir": 0o777, "/unset": 0o666 &^ umask, "/given": 0o777, "/masked": 0o777 &^ umask} {
					if status, err := u.Stat(u.ctx, dir+name); err != nil || status.Mode != want {
						t.Errorf("with the umask %03o, %q has mode %04o (%v), want %04o", umask, name, status.Mode, err, want)
					}
				}
			}
		})
	}
}

func TestACLsAndAttributesWaitForTheUpgrade(t *testing.T) {
	_, u := start(t, cluster.Options{DataNodes: 1, Level: wire.Level1})
	u.put("/f", nil)
	for _, err := range []error{
		u.ModifyACL(u.ctx, "/f", wire.ACL{{Name: "ann"}}),
		u.SetXattr(u.ctx, "/f", "user.a", nil, client.XattrOptions{}),
		u.SetAttributes(u.ctx, "/f", wire.Attributes{Mode: new(wire.Setuid)}),
		u.MkdirWith(u.ctx, "/d", client.MkdirOptions{Attributes: wire.Attributes{ACL: new(wire.ACLOf(0o700))}}),
	} {
		wantError(t, err, wire.Incompatible, "upgrade finalize")
	}
	if got := u.labels("/f")[0]; got != "0644 user::rw-,group::r--,other::r-- []" {
		t.Errorf("it has %s", got)
	}
}

func TestACopyIsMadeWithItsACLAndAttributesInOneStep(t *testing.T) {
	_, u := start(t, cluster.Options{DataNodes: 1})
	u.put("/from/f", nil)
	check(t, u.Mkdir(u.ctx, "/to", 0o755))
	u.setfacl("/to", "d:u:eve:rwx")
	u.setfacl("/from", "g:dev:rwx,d:g:dev:rx")
	u.setfacl("/from/f", "u:ann:rwx,m::r")
	for i, from := range []string{"/from", "/from/f"} {
		u.setfattr(from, "user.bytes", "\x00\xff")
		status, acl, err := u.StatACL(u.ctx, from)
		check(t, err)
		xattrs, err := u.Xattrs(u.ctx, from)
		check(t, err)
		to, same := fmt.Sprint("/to/", i), wire.Attributes{ACL: &acl, Xattrs: &xattrs}
		if status.Dir {
			check(t, u.MkdirWith(u.ctx, to, client.MkdirOptions{Attributes: same}))
		} else {
			u.putWith(to, random(200*kib), client.CreateOptions{Attributes: same})
		}
		if got := u.labels(from, to); got[0] != got[1] {
			t.Errorf("the source and the copy have %q", got)
		}
	}
}

func TestASnapshotRestoreBringsBackACLsAndAttributes(t *testing.T) {
	c, admin := start(t, cluster.Options{DataNodes: 1})
	check(t, admin.MkdirWith(admin.ctx, "/team", client.MkdirOptions{Attributes: wire.Attributes{Owner: "ann", Group: "dev", Mode: new(wire.Setgid | 0o750)}}))
	u := newUser(t, c, as(person(c, "ann", "dev")))
	u.setfacl("/team", "g:audit:rx,d:g:audit:rx")
	paths := []string{"/team", "/team/busy", "/team/busy/label", "/team/closed", "/team/opened", "/team/same", "/team/gone/f", "/team/gone"}
	for _, path := range paths[2:7] {
		u.put(path, random(10))
	}
	for _, path := range paths {
		u.setfattr(path, "user.was", path)
	}
	check(t, u.CreateSnapshot(u.ctx, "/team", "s"))
	want := u.labels(paths...)

	u.setfattr("/team", "user.new", "")
	u.setfattr("/team/busy/label", "user.was", "changed")
	u.setfacl("/team/closed", "g:audit:-")
	u.setfacl("/team/opened", "u:bob:r")
	_, err := u.Delete(u.ctx, "/team/gone", client.DeleteOptions{Recursive: true})
	check(t, err)
	plan, err := u.PlanSnapshotRestore(u.ctx, "/team", "s")
	if check(t, err); !slices.Equal(plan.SomeExposed, []string{"/team/closed"}) || plan.Discards != 0 || len(plan.Changes) != 6 {
		t.Errorf("the plan exposes %q, discards %d and has %+v", plan.SomeExposed, plan.Discards, plan.Changes)
	}
	check(t, u.RestoreSnapshot(u.ctx, plan, func(change client.SnapshotChange) { check(t, change.Err) }))
	if got := u.labels(paths...); !slices.Equal(got, want) {
		t.Errorf("the tree has\n%q, want\n%q", got, want)
	}
	if plan, err = u.PlanSnapshotRestore(u.ctx, "/team", "s"); err != nil || len(plan.Changes) > 0 {
		t.Errorf("a second plan has %+v (%v)", plan.Changes, err)
	}
}

func TestADiffShowsChangedACLsAndAttributes(t *testing.T) {
	_, u := start(t, cluster.Options{DataNodes: 1})
	for _, path := range []string{"/d/acl", "/d/same", "/d/xattr"} {
		u.put(path, random(10))
		u.setfacl(path, "u:ann:r")
		u.setfattr(path, "user.a", "1")
	}
	check(t, u.CreateSnapshot(u.ctx, "/d", "s"))
	u.setfacl("/d/acl", "u:bob:r")
	u.setfattr("/d/same", "user.a", "1")
	u.setfattr("/d/xattr", "user.a", "2")
	found, err := u.Diff(u.ctx, "/d/.snapshot/s", "/d")
	if want := []client.Difference{{Kind: client.Modified, Path: "acl"}, {Kind: client.Modified, Path: "xattr"}}; err != nil || !slices.Equal(found, want) {
		t.Errorf("the differences are %+v (%v)", found, err)
	}
}
