package rpc

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"dfsctl/wire"
)

func replicaFile(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "blk_1")
	if err := os.WriteFile(path, []byte("bytes"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestATicketFetchesItsFileOnce(t *testing.T) {
	server := must(ListenDirect())
	defer server.Close()
	offer := server.Offer(must(os.Open(replicaFile(t))))

	_, err := FetchDirect(t.Context(), wire.OpenDirectReply{Socket: offer.Socket, Ticket: make([]byte, len(offer.Ticket))})
	wantKind(t, err, wire.Unavailable)
	file := must(FetchDirect(t.Context(), offer))
	defer file.Close()
	if content := must(io.ReadAll(file)); string(content) != "bytes" {
		t.Errorf("read %q", content)
	}
	if _, err := file.WriteString("x"); err == nil {
		t.Error("the descriptor is writable")
	}
	_, err = FetchDirect(t.Context(), offer)
	wantKind(t, err, wire.Unavailable)
}

func TestOffersAreBoundedAndTheirFilesClosed(t *testing.T) {
	server, path := must(ListenDirect()), replicaFile(t)
	var files []*os.File
	for i := range maxTickets() + 1 {
		files = append(files, must(os.Open(path)))
		if offered := server.Offer(files[i]).Socket != ""; offered != (i < maxTickets()) {
			t.Errorf("offer %d: %v", i, offered)
		}
	}
	server.Close()
	for i, file := range files {
		if err := file.Close(); !errors.Is(err, os.ErrClosed) {
			t.Fatalf("file %d was left open", i)
		}
	}
}
