package library

import (
	"bytes"
	"io"
	"testing"

	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func TestAPinnedFileOutlivesItsName(t *testing.T) {
	_, u := start(t, cluster.Options{})
	data := random(3 * mib)
	u.put("/f", data)
	late, r := u.open("/f"), u.open("/f")
	check(t, r.Pin())
	_, err := u.Delete(u.ctx, "/f", client.DeleteOptions{SkipTrash: true})
	check(t, err)
	wantError(t, late.Pin(), wire.Changed)
	blocks := func() int64 {
		status, err := u.Status(u.ctx)
		check(t, err)
		return status.Blocks.Total
	}
	if blocks() == 0 {
		t.Fatal("the pin holds no block")
	}
	got, err := io.ReadAll(r)
	check(t, err)
	sameBytes(t, "the pinned file", got, data)
	if check(t, r.Close()); blocks() != 0 {
		t.Fatal("the blocks outlived the pin")
	}
}

func TestAFileIsReachedThroughItsDirectorysIDAndReplacedOnACondition(t *testing.T) {
	_, u := start(t, cluster.Options{})
	u.put("/a/f", []byte("first"))
	name := wire.PathIn(u.stat("/a").ID, "f")
	first := u.stat(name)
	check(t, u.Rename(u.ctx, "/a", "/b", client.RenameOptions{}))
	for entry, err := range u.List(u.ctx, "/b") {
		if check(t, err); entry != first || entry.Version == 0 || entry.ChangeTime == 0 {
			t.Fatalf("it is listed as %+v, and is %+v", entry, first)
		}
	}
	second, replace := random(2*mib), client.CreateOptions{Overwrite: true, If: first.Unchanged()}
	u.putWith(name, second, replace)
	_, err := u.Put(u.ctx, name, bytes.NewReader([]byte("third")), replace)
	wantError(t, err, wire.Changed)
	u.wantContent("/b/f", second)
}

func TestAChangeWithAnUnknownFieldIsRefused(t *testing.T) {
	_, u := start(t, cluster.Options{})
	u.put("/f", nil)
	type laterRequest struct {
		wire.DeleteRequest `msgpack:",inline"`
		Unless             string `msgpack:"unless"`
	}
	request := &laterRequest{wire.DeleteRequest{Path: "/f"}, "it rains"}
	_, err := client.Change(u.ctx, u.Client.Client, wire.Op[laterRequest, wire.DeleteReply]{Name: wire.Delete.Name}, request)
	wantError(t, err, wire.Invalid, "unless")
	u.stat("/f")
}
