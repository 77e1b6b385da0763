package library

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func (u user) wantGroups(want ...string) {
	u.t.Helper()
	got, err := u.Groups(u.ctx)
	if check(u.t, err); !slices.Equal(slices.Sorted(slices.Values(got)), want) {
		u.t.Fatalf("the groups are %q, want %q", got, want)
	}
}

func TestGroupsChangeAtOnceOnOpenConnectionsAndTokens(t *testing.T) {
	c, admin := start(t, cluster.Options{})
	check(t, admin.Mkdir(admin.ctx, "/team", 0o700))
	check(t, admin.SetAttributes(admin.ctx, "/team", wire.Attributes{Group: "dev", Mode: new(wire.Mode(0o770))}))
	for name, stated := range map[string][]string{"ann": {"dev"}, "bob": nil} {
		direct := newUser(t, c, as(person(c, name, stated...)))
		_, secret, err := direct.IssueToken(direct.ctx, wire.TokenHolder{User: name, Groups: stated}, time.Hour)
		check(t, err)
		bearer := newUser(t, c, as(c.Credentials(wire.Identity{Name: "gw-" + name, Role: wire.RoleGateway})), func(config *client.Config) {
			config.For, config.ForUser = &wire.Proof{Secret: secret}, name
		})
		for range 2 {
			check(t, admin.AddToGroup(admin.ctx, "dev", name))
			for _, u := range []user{direct, bearer} {
				u.wantGroups("dev")
				check(t, u.tryPut("/team/"+name, overwriting))
			}
			check(t, admin.RemoveFromGroup(admin.ctx, "dev", name))
			for _, u := range []user{direct, bearer} {
				u.wantGroups()
				wantError(t, errorOf(u.Stat(u.ctx, "/team/"+name)), wire.Denied)
				wantError(t, u.Mkdir(u.ctx, "/team/dir", 0o755), wire.Denied)
			}
		}
		check(t, admin.ForgetInGroup(admin.ctx, "dev", name))
		bearer.wantGroups(stated...)
	}
}

func TestAUserCannotKeepAGroupInAToken(t *testing.T) {
	c, admin := start(t, cluster.Options{})
	check(t, admin.AddToGroup(admin.ctx, "dev", "bob"))
	bob := newUser(t, c, as(person(c, "bob")))
	token, _, err := bob.IssueToken(bob.ctx, wire.TokenHolder{User: "bob", Groups: []string{"dev"}}, time.Hour)
	if check(t, err); !slices.Equal(token.Groups, []string{"dev"}) {
		t.Fatalf("the token has the groups %q", token.Groups)
	}
	check(t, admin.ForgetInGroup(admin.ctx, "dev", "bob"))
	for token, err := range admin.Tokens(admin.ctx) {
		if check(t, err); len(token.Groups) > 0 {
			t.Fatalf("the token still has the groups %q", token.Groups)
		}
	}
}

func TestRemovalsFromGroupsOutliveRestoresInAnyOrder(t *testing.T) {
	c, u := start(t, cluster.Options{})
	ann := person(c, "ann", "certified", "kept", "returned")
	first := u.backUp()
	check(t, u.AddToGroup(u.ctx, "added", "ann"))
	second := u.backUp()
	for _, group := range []string{"added", "certified", "returned"} {
		check(t, u.RemoveFromGroup(u.ctx, group, "ann"))
	}
	check(t, u.AddToGroup(u.ctx, "returned", "ann"))

	for _, backup := range [][]byte{second, first, second} {
		c.PowerCut(nil, c.Nodes()...)
		for _, n := range c.DataNodes {
			n.Start()
		}
		u = restoreBackup(t, c, backup)
		newUser(t, c, as(ann)).wantGroups("kept", "returned")
		u.revoke("carl") // so that the DataNodes hold this history's record
	}
	check(t, u.AddToGroup(u.ctx, "certified", "ann"))
	c.NameNode.Stop()
	c.NameNode.Start()
	u.put("/needs the DataNodes", random(10))
	newUser(t, c, as(ann)).wantGroups("certified", "kept", "returned")
}

func TestGroupsAreBounded(t *testing.T) {
	_, u := start(t, cluster.Options{})
	for i := range wire.MaxAddedGroups {
		check(t, u.AddToGroup(u.ctx, fmt.Sprint("g", i), "ann"))
	}
	wantError(t, u.AddToGroup(u.ctx, "more", "bob", "ann"), wire.NoSpace)
	wantError(t, u.AddToGroup(u.ctx, "more", "a\nb"), wire.Invalid)
	var users []string
	for i := range wire.MaxRemovals {
		users = append(users, fmt.Sprint("u", i))
	}
	for page := range slices.Chunk(users, wire.MaxPage) {
		check(t, u.RemoveFromGroup(u.ctx, "dev", page...))
	}
	wantError(t, u.RemoveFromGroup(u.ctx, "dev", "ann"), wire.NoSpace, "--forget")
	check(t, u.ForgetInGroup(u.ctx, "dev", users[0]))
	check(t, u.RemoveFromGroup(u.ctx, "dev", "ann", "ann"))
	all, err := u.Memberships(u.ctx)
	if check(t, err); len(all) != wire.MaxAddedGroups+wire.MaxRemovals || !slices.IsSortedFunc(all, wire.Membership.Compare) {
		t.Fatalf("%d memberships are listed", len(all))
	}
}

func TestAtLevel1ACertificateDecidesTheGroups(t *testing.T) {
	c, u := start(t, cluster.Options{Level: wire.Level1})
	wantError(t, u.RemoveFromGroup(u.ctx, "dev", "ann"), wire.Incompatible, "upgrade finalize")
	newUser(t, c, as(person(c, "ann", "dev"))).wantGroups("dev")
}
