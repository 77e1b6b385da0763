package metacopy

import (
	"bytes"
	"reflect"
	"testing"

	"dfsctl/node/journal"
	"dfsctl/wire"
)

// FuzzPieces reads any bytes as a copy, as the header of a piece, and as the edits in its body.
func FuzzPieces(f *testing.F) {
	edits := appendEntry(appendEntry(nil, journal.Entry{TxID: 5, Term: 1, Data: []byte("edit")}), journal.Entry{TxID: 6, Term: 2})
	f.Add(must(wire.Marshal(&Header{Copy: "ABC", Kind: kindEdits, Size: int64(len(edits)), Digest: digest(edits), Whole: &Position{Epoch: 1}})), edits)
	compressor := newCompressor()
	f.Fuzz(func(t *testing.T, header, body []byte) {
		_, _, _ = readPiece(bytes.NewReader(body))
		if head, err := parseHead(must(wire.Marshal(&envelope{Header: header}))); err == nil {
			piece := encodePiece(head, body)
			err := walk(bytes.NewReader(piece), head, func(_ *signed, got []byte) error {
				if !bytes.HasPrefix(body, got) || !bytes.Equal(digest(got), head.Digest) {
					t.Fatalf("the body %q passes for that of %+v", got, head.Header)
				}
				return nil
			})
			if err == nil && head.end() > int64(len(piece)) {
				t.Fatalf("%d bytes pass for a copy of %d", len(piece), head.end())
			}
		}

		_ = eachEntry(body, func(journal.Entry) error { return nil })
		parse := func(edits []byte) (entries []journal.Entry, written []byte, err error) {
			err = eachEntry(compressor.EncodeAll(edits, nil), func(e journal.Entry) error {
				entries, written = append(entries, e), appendEntry(written, e)
				return nil
			})
			return entries, written, err
		}
		entries, written, _ := parse(body)
		if again, _, err := parse(written); err != nil || !reflect.DeepEqual(again, entries) {
			t.Fatalf("%v came back as %v, %v", entries, again, err)
		}
	})
}
