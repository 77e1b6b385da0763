package transfer

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// A pipe takes syncfs and refuses fsync, as a file whose write has failed does on an old kernel.
func TestEachFileIsSyncedWhereSyncfsHidesErrors(t *testing.T) {
	reader, writer, err := os.Pipe()
	must(t, err)
	defer reader.Close()
	defer writer.Close()
	var files []*os.File
	for range fewFiles + 1 {
		files = append(files, writer)
	}
	for release, hides := range map[string]bool{"4.18.0-553.el8.x86_64": true, "5.7.19": true, "": true, "5.8.0": false, "5.10.0-28-amd64": false, "6.1.0": false} {
		if err := syncAllOn(release, files); (err != nil) != hides {
			t.Errorf("on %q: got %v", release, err)
		}
	}
}

func TestAReplacementKeepsTheACL(t *testing.T) {
	const name = "system.posix_acl_access"
	entry := func(tag, rights, id byte) []byte { return []byte{tag, 0, rights, 0, id, 0, 0, 0} }
	// The user 7 may read, and the file's group may not.
	acl := bytes.Join([][]byte{{2, 0, 0, 0}, entry(0x01, 6, 0), entry(0x02, 4, 7), entry(0x04, 0, 0), entry(0x10, 4, 0), entry(0x20, 0, 0)}, nil)
	root := makeTree(t, map[string]string{"f": "old"})
	if err := unix.Setxattr(root+"/f", name, acl, 0); err != nil {
		t.Skipf("this disk has no ACLs: %v", err)
	}
	read := func() []byte {
		_, err := unix.Getxattr(root+"/f", name, acl)
		must(t, err)
		return bytes.Clone(acl)
	}
	before := read()
	finish, err := (&LocalTarget{Root: root, Overwrite: true, Rules: Rules{Limit: true}}).Store(t.Context(), fileTo(root+"/f", 3), strings.NewReader("new"))
	must(t, err)
	if must(t, finish()); !bytes.Equal(read(), before) {
		t.Errorf("got %x, want %x", acl, before)
	}
}
