package namenode

import (
	"bytes"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"dfsctl/wire"
)

func deletionLine(at time.Time, path string) []byte {
	return appendAuditLine(nil, at, auditedUser, "delete", &wire.DeleteRequest{Path: path}, nil)
}

func TestAPathFindsWhatIsAboveAndBelowItAndNothingElse(t *testing.T) {
	names := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "ab", `"`, `","`, "]", `{"time":"`, "é", "\xff", "\x1b"}), 0, 3)
	rapid.Check(t, func(t *rapid.T) {
		asked, from, to := names.Draw(t, "asked"), names.Draw(t, "from"), names.Draw(t, "to")
		spell := func(names []string) string { return "/" + path.Join(names...) }
		onOneLine := func(other []string) bool { n := min(len(asked), len(other)); return slices.Equal(asked[:n], other[:n]) }
		line := appendAuditLine(nil, time.Now(), auditedUser, "rename", &wire.RenameRequest{From: spell(from), To: spell(to)}, nil)
		if got := newAuditFilter(wire.AuditQuery{Path: spell(asked)}).match(line); bytes.Equal(got, line) != (onOneLine(from) || onOneLine(to)) {
			t.Fatalf("%q finds %q in %s", spell(asked), got, line)
		}
	})
}

func TestAuditFilters(t *testing.T) {
	at := time.UnixMilli(1_800_000_000_250)
	line := deletionLine(at, "/data/.snapshot/monday/dir/file")
	for query, want := range map[wire.AuditQuery]bool{
		{}: true, {User: "ann"}: true, {User: "an"}: false, {User: "user"}: false,
		{Since: wire.TimeOf(at)}: true, {Since: wire.TimeOf(at) + 1}: false, {Since: wire.TimeOf(at) - 900}: true, {Since: wire.TimeOf(at) + 900}: false,
		{Path: "/data/dir/file"}: true, {Path: "/data/dir"}: true, {Path: "/data/.snapshot/monday"}: true, {Path: "/data/other"}: false,
	} {
		for _, torn := range [][]byte{nil, line[:60]} {
			if got := newAuditFilter(query).match(slices.Concat(torn, line)); bytes.Equal(got, line) != want {
				t.Errorf("%+v finds %q", query, got)
			}
		}
	}
}

func TestASearchMissesAndRepeatsNothingWhileFilesAreStartedAndRemoved(t *testing.T) {
	log := &auditLog{path: filepath.Join(t.TempDir(), "audit.log")}
	old := func(n int) string {
		return fmt.Sprintf("%s-2027-01-0%d-size.log", strings.TrimSuffix(log.path, ".log"), n)
	}
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	fill := func(file, dir string) (content []byte) {
		for i := 0; len(content) < 5*auditPageBytes/2; i++ {
			content = append(content, deletionLine(time.Now(), fmt.Sprint(dir, i))...)
		}
		must(os.WriteFile(file, content, 0o600))
		return content
	}
	fill(old(1), "/removed/")
	want := slices.Concat(fill(old(2), "/old/"), fill(log.path, "/current/"))
	left, err := log.size()
	must(err)
	var got []byte
	for at, pages := (auditCursor{Left: left}), 0; at.Left > 0; pages++ {
		page, err := log.searchPage(newAuditFilter(wire.AuditQuery{}), &at, nil)
		must(err)
		switch pages {
		case 0:
			must(os.Remove(old(1)))
			continue
		case 4: // the first of the current file
			must(os.Rename(log.path, old(3)))
			want = append(want, fill(log.path, "/later/")...)
		}
		got = append(got, page...)
	}
	if !bytes.HasPrefix(want, got) || !bytes.Contains(got, []byte("/later/")) {
		t.Errorf("found %d bytes, which are not the start of the %d that were written", len(got), len(want))
	}
}
