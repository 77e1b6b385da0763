package formats

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"dfsctl/node/checkpoint"
	"dfsctl/node/disk"
	"dfsctl/node/metacopy"
	nodes "dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// inCopy is the tree of each fixture of the DataNodes' copy of the metadata.
var inCopy = []string{"/", "/in-the-edits", "/in-the-image"}

func TestEarlierCopiesOfTheMetadataRestore(t *testing.T) {
	if *add != "" {
		addCopy(t, filepath.Join("testdata", *add+".copy"))
	}
	archives, _ := filepath.Glob("testdata/*.copy")
	if len(archives) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			dir := unpack(t, archive)
			certificate, err := os.ReadFile(filepath.Join(dir, "ca.pem"))
			must(t, err)
			key, err := os.ReadFile(filepath.Join(dir, "worthless-key.pem"))
			must(t, err)
			paths, err := restoreCopy(t, wire.Authority{Certificate: certificate, Key: key}, dir)
			if must(t, err); !slices.Equal(paths, inCopy) {
				t.Fatalf("the copy has %q", paths)
			}
		})
	}
}

// restoreCopy returns the paths that the copy on a volume restores.
func restoreCopy(t *testing.T, authority wire.Authority, volume string) (paths []string, err error) {
	newest, _, err := metacopy.Recover(t.Context(), authority, []metacopy.Place{metacopy.OnVolume(disk.OS{}, volume)})
	if err != nil {
		return nil, err
	}
	source, err := checkpoint.LoadCopy(newest)
	must(t, err)
	scratch := disk.NewFake()
	must(t, source.Install(scratch, "/restored", nameNodeName, "127.0.0.1:8020"))
	image, err := checkpoint.ReadImage(scratch, "/restored")
	must(t, err)
	for walked := range image.Walk() {
		paths = append(paths, walked.Path)
	}
	return paths, nil
}

// addCopy keeps a copy that has each kind of piece, and the authority of its throwaway cluster.
func addCopy(t *testing.T, name string) {
	c := nodes.Start(t, nodes.Options{DataNodes: 1, RealDisks: true})
	dfs, holder := c.Client(), c.DataNodes[0]
	put := func(path string) {
		_, err := dfs.Put(t.Context(), path, strings.NewReader(""), client.CreateOptions{})
		must(t, err)
	}
	put("/in-the-image")
	_, err := client.Change(t.Context(), dfs.Client, wire.Revoke, &wire.RevokeRequest{Revocation: wire.Revocation{Name: "ann"}})
	must(t, err)
	image, err := dfs.Checkpoint(t.Context())
	must(t, err)
	put("/in-the-edits")
	c.Await("the copy of the new image", func() bool {
		newest, _, _ := metacopy.Recover(t.Context(), c.Authority, []metacopy.Place{metacopy.OnVolume(disk.OS{}, holder.Dir)})
		paths, _ := restoreCopy(t, c.Authority, holder.Dir)
		return newest != nil && newest.Head.Image == image.TxID && slices.Equal(paths, inCopy)
	})
	c.Close()

	dir := t.TempDir()
	must(t, os.CopyFS(filepath.Join(dir, "metadata"), os.DirFS(filepath.Join(holder.Dir, "metadata"))))
	must(t, os.WriteFile(filepath.Join(dir, "ca.pem"), c.Authority.Certificate, 0o644))
	must(t, os.WriteFile(filepath.Join(dir, "worthless-key.pem"), c.Authority.Key, 0o644))
	pack(t, dir, name)
}
