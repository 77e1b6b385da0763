package localcluster

import (
	"os"
	"os/user"
	"path/filepath"

	"dfsctl/node/disk"
)

// reservations keep one local cluster from taking the ports of another's nodes while those are stopped.
// Each is a link, named after a port, to its cluster's manifest, so it lapses when the cluster is removed.
// A cluster works without them, so errors are ignored.
type reservations struct {
	folder string
	// manifest is that of the cluster which is picking ports.
	manifest string
}

func reservationsOf(dir string) reservations {
	// Ports belong to the host, so the folder does not follow $HOME.
	account, err := user.Current()
	manifest, noPath := filepath.Abs(filepath.Join(dir, disk.VersionFile))
	if err != nil || noPath != nil {
		return reservations{}
	}
	return reservations{filepath.Join(account.HomeDir, ".cache", "dfsctl", "ports"), manifest}
}

func (r reservations) has(port string) bool {
	_, err := os.Lstat(filepath.Join(r.folder, port))
	return r.folder != "" && err == nil
}

func (r reservations) add(port string) {
	if os.MkdirAll(r.folder, 0o700) == nil {
		_ = os.Symlink(r.manifest, filepath.Join(r.folder, port))
	}
}

func (r reservations) dropLapsed() {
	r.drop(func(manifest string) bool {
		_, err := os.Stat(manifest)
		return err != nil
	})
}

// dropOwn frees the ports of an earlier cluster in the same folder.
func (r reservations) dropOwn() {
	r.drop(func(manifest string) bool { return manifest == r.manifest })
}

func (r reservations) drop(chosen func(manifest string) bool) {
	entries, _ := os.ReadDir(r.folder)
	for _, entry := range entries {
		link := filepath.Join(r.folder, entry.Name())
		if manifest, err := os.Readlink(link); err == nil && chosen(manifest) {
			_ = os.Remove(link)
		}
	}
}
