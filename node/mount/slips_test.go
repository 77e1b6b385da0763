package mount_test

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"dfsctl/node/mount"
	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func TestAFileThatLosesMostOfItsBytesGoesToTheTrashWithoutPilingUp(t *testing.T) {
	c := cluster.Start(t, cluster.Options{})
	newHost(t, c, ann).put("f", noise(1, 100))
	h := newHost(t, c, ann)
	database, other := mount.Caller{Process: 1, Command: "database"}, mount.Caller{Process: 2, Command: "truncate"}
	check(t, h.Truncate(h.node("f"), 90, database))
	handle := h.open("f", updating)
	for range 5 {
		check(t, handle.Truncate(10, database))
		check(t, handle.WriteAt(noise(2, 50), 10))
		check(t, handle.Sync())
	}
	h.close(handle)
	check(t, h.Truncate(h.node("f"), 0, other))

	type version struct {
		bytes int64
		brief bool
	}
	var kept []version
	for item, err := range h.dfs.Trash(t.Context()) {
		check(t, err)
		kept = append(kept, version{item.Bytes, item.Expires.Std().Sub(item.Deleted.Std()) < 2*time.Hour})
	}
	if want := []version{{90, false}, {60, true}}; !slices.Equal(kept, want) {
		t.Fatalf("the trash has %v, want %v", kept, want)
	}
}

func TestARevokedCertificateIsDenied(t *testing.T) {
	c := cluster.Start(t, cluster.Options{})
	h := newHost(t, c, ann)
	_, err := client.Change(t.Context(), c.Client().Client, wire.Revoke, &wire.RevokeRequest{Revocation: wire.Revocation{Name: ann.Name, Through: wire.SerialAt(time.Now())}})
	check(t, err)
	c.Await("the mount to be refused", func() bool {
		_, err = h.Lookup(h.root, "f")
		return wire.KindOf(err) != wire.NotFound
	})
	h.expect(err, syscall.EACCES)
	_, _, err = h.Create(h.root, "f", mount.Birth{Mode: 0o644}, updating)
	h.expect(err, syscall.EACCES)
}
