// Package formats opens directories that earlier versions wrote. docs/internals/formats.md says how to add this version's.
package formats

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"dfsctl/node/datanode"
	"dfsctl/node/disk"
	"dfsctl/node/namenode"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

var add = flag.String("add", "", "write this version's directories and their listing to testdata, under `NAME`")

func TestEarlierDirectoriesOpenWhole(t *testing.T) {
	if *add != "" {
		addFixture(t, filepath.Join("testdata", *add))
	}
	archives, _ := filepath.Glob("testdata/*.zip")
	if len(archives) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			listing, err := os.ReadFile(strings.TrimSuffix(archive, ".zip") + ".txt")
			must(t, err)
			want, got := strings.Split(string(listing), "\n"), strings.Split(list(t, unpack(t, archive)), "\n")
			for i := range min(len(want), len(got)) {
				if want[i] != got[i] {
					t.Fatalf("line %d of the listing is\n%s\nand was\n%s", i+1, got[i], want[i])
				}
			}
			readThroughNodes(t, unpack(t, archive), string(listing))
		})
	}
}

func addFixture(t *testing.T, stem string) {
	pack(t, writeDirectories(t), stem+".zip")
	must(t, os.WriteFile(stem+".txt", []byte(list(t, unpack(t, stem+".zip"))), 0o644))
}

func pack(t *testing.T, dir, name string) {
	archive, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644) // a fixture is never written again
	must(t, err)
	packer := zip.NewWriter(archive)
	must(t, packer.AddFS(os.DirFS(dir)))
	must(t, packer.Close())
	must(t, archive.Close())
}

func unpack(t *testing.T, archive string) (dir string) {
	packed, err := zip.OpenReader(archive)
	must(t, err)
	defer packed.Close()
	dir = t.TempDir()
	must(t, os.CopyFS(dir, packed))
	return dir
}

// readThroughNodes runs a NameNode and a DataNode on the directories, reads each listed file, and writes another.
func readThroughNodes(t *testing.T, dir, listing string) {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	run := func(node func() error) {
		running.Go(func() {
			if err := node(); err != nil {
				t.Error(err)
				stop()
			}
		})
	}
	log, issue := slog.New(slog.NewTextHandler(t.Output(), nil)), newIssuer(t)
	nn := namenode.Config{Dir: filepath.Join(dir, nameNodeName), Disk: disk.OS{}, Credentials: issue(nameNode), Listener: listen(t), Log: log}
	nn.Advertise = nn.Listener.Addr().String()
	dn := datanode.Config{
		Volumes: []string{filepath.Join(dir, dataNodeName)}, Disk: disk.OS{}, NameNodes: []string{nn.Advertise},
		Credentials: issue(wire.Identity{Name: dataNodeName, Role: wire.RoleDataNode}), Listener: listen(t), Log: log,
	}
	dn.Advertise = dn.Listener.Addr().String()
	run(func() error { return namenode.Run(ctx, nn) })
	run(func() error { return datanode.Run(ctx, dn) })
	c, err := client.New(client.Config{NameNodes: dn.NameNodes, Credentials: issue(admin)})
	must(t, err)
	defer c.Close()

	_, err = c.Put(ctx, "/today", strings.NewReader("today"), client.CreateOptions{})
	must(t, err)
	_, final, _ := strings.Cut(listing, afterEdits)
	read := 0
	for line := range strings.Lines(final) {
		var path, want string
		if n, _ := fmt.Sscanf(line, "content %q %s", &path, &want); n < 2 {
			continue
		}
		r, err := c.Open(ctx, path)
		must(t, err)
		data, err := io.ReadAll(r)
		must(t, err)
		must(t, r.Close())
		if read++; digest(data) != want {
			t.Errorf("%s has other bytes than it had", path)
		}
	}
	if read == 0 {
		t.Error("the listing has no files")
	}
}

func digest(data []byte) string { return fmt.Sprintf("%.8x", sha256.Sum256(data)) }

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	return listener
}

// newIssuer makes an authority. No directory knows its cluster's, so a fixture needs no credentials.
func newIssuer(t *testing.T) func(wire.Identity) *wire.Credentials {
	authority, err := wire.NewAuthority(time.Now())
	must(t, err)
	return func(who wire.Identity) *wire.Credentials {
		pem, err := authority.Issue(who, time.Now())
		must(t, err)
		credentials, err := pem.Parse()
		must(t, err)
		return credentials
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
