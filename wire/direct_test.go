package wire

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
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

	_, err := OpenDirectReply{Socket: offer.Socket, Ticket: make([]byte, len(offer.Ticket))}.Fetch(t.Context())
	wantKind(t, err, Unavailable)
	file := must(offer.Fetch(t.Context()))
	defer file.Close()
	if content := must(io.ReadAll(file)); string(content) != "bytes" {
		t.Errorf("read %q", content)
	}
	if _, err := file.WriteString("x"); err == nil {
		t.Error("the descriptor is writable")
	}
	_, err = offer.Fetch(t.Context())
	wantKind(t, err, Unavailable)
}

func TestOffersAreBoundedAndTheirFilesClosed(t *testing.T) {
	server, path := must(ListenDirect()), replicaFile(t)
	var files []*os.File
	for i := range maxTickets + 1 {
		files = append(files, must(os.Open(path)))
		if offered := server.Offer(files[i]).Socket != ""; offered != (i < maxTickets) {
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
