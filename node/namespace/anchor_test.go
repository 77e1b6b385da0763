package namespace_test

import (
	"testing"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

func TestAnAnchorTakesItsDirectoryAlong(t *testing.T) {
	maker := &wire.Identity{Name: "maker", Role: wire.RoleUser}
	const dir = "/user/maker/work"
	for name, c := range map[string]struct {
		before func(c *client, anchor wire.FileID)
		fate   error
	}{
		"when its writer vanishes": {func(*client, wire.FileID) {}, wire.NotFound},
		"but not once it is closed": {func(c *client, anchor wire.FileID) {
			try(c, namespace.Commit, &wire.CommitRequest{File: anchor, Close: true}, nil)
		}, nil},
		"but not another of that name": {func(c *client, _ wire.FileID) {
			try(c, namespace.Rename, &wire.RenameRequest{From: dir, To: dir + "2"}, nil)
			c.put(dir+"/file", 1)
		}, nil},
		"but not one that its maker may not delete": {func(c *client, _ wire.FileID) {
			try(c, namespace.SetAttributes, &wire.SetAttributesRequest{Path: "/user/maker", Attributes: wire.Attributes{Mode: new(wire.Mode(0o555))}}, nil)
		}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t)
			user := h.connect(maker)
			anchor := try(user, namespace.Create, &wire.CreateRequest{Path: dir + "/anchor", Kind: wire.CreateAnchor}, nil).File.ID
			user.put(dir+"/file", 1)
			c.before(user, anchor)
			h = h.restore(h.ns.Image(), len(h.log))
			mustApply(h, namespace.CloseSession, nameNode, &wire.SessionRequest{Session: user.session})
			_, err := h.ns.Stat(maker, dir+"/file")
			h.expect(err, c.fate)
			if trash := h.trash(maker, wire.ListTrashRequest{}); (len(trash) == 1) != (c.fate != nil) {
				t.Errorf("the maker's trash holds %v", trash)
			}
		})
	}
}

func TestAnAnchorTakesOnlyATreeThatItsMakerCouldEmpty(t *testing.T) {
	maker, other := &wire.Identity{Name: "maker", Role: wire.RoleUser}, &wire.Identity{Name: "other", Role: wire.RoleUser}
	const dir = "/user/maker/work"
	for owner, fate := range map[*wire.Identity]error{maker: wire.NotFound, other: nil} {
		t.Run("read-only, of "+owner.Name, func(t *testing.T) {
			h := newHarness(t)
			user, filler := h.connect(maker), h.connect(owner)
			anchor := try(user, namespace.Create, &wire.CreateRequest{Path: dir + "/anchor", Kind: wire.CreateAnchor}, nil).File.ID
			try(user, namespace.SetAttributes, &wire.SetAttributesRequest{Path: dir, Attributes: wire.Attributes{Mode: new(wire.Mode(0o777))}}, nil)
			try(user, namespace.SetAttributes, &wire.SetAttributesRequest{Path: "/user/maker", Attributes: wire.Attributes{Mode: new(wire.Mode(0o755))}}, nil)
			filler.put(dir+"/inner/file", 1)
			try(filler, namespace.SetAttributes, &wire.SetAttributesRequest{Path: dir + "/inner", Attributes: wire.Attributes{Mode: new(wire.Mode(0o555))}}, nil)
			try(user, namespace.Abandon, &wire.AbandonRequest{File: anchor}, nil)
			_, err := h.ns.Stat(owner, dir+"/inner/file")
			h.expect(err, fate)
		})
	}
}
