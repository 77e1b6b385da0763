package upgrade

import (
	"errors"
	"os"
	"strings"

	"dfsctl/wire"
)

// syncOddTree copies what only level 2 can hold. Until then that is named, and the rest is copied as 0.1 would.
func syncOddTree(c *cluster, version *binary, dir string) func() {
	if version == c.old {
		return nil
	}
	tree, log := c.t.TempDir(), randomBytes(100_000)
	write(c.t, tree+"/log", log[:90_000])
	must(c.t, errors.Join(os.Chmod(tree, 0o755), os.Chmod(tree+"/log", 0o644))) // every user reads the model's files
	write(c.t, tree+"/program", nil)
	must(c.t, os.Chmod(tree+"/program", 0o777|os.ModeSetuid))
	must(c.t, os.Symlink("log", tree+"/link"))
	from, to, wantMode := "file://"+tree, "dfs://"+dir+"/synced", 0o777|wire.Setuid
	if c.finalized {
		version.run("sync", from, to)
	} else if said := version.refuses("sync", from, to); !strings.Contains(said, "a symbolic link cannot be stored") || !strings.Contains(said, "lacks its setuid bit") {
		c.t.Fatalf("sync says: %s", said)
	} else {
		wantMode = 0o777
	}
	write(c.t, tree+"/log", log)
	version.run("sync --delete --exclude link", from, to)
	version.run("put -L", tree, dir+"/put")
	c.files.add(dir+"/synced/log", log)
	c.files.add(dir+"/put/link", log)
	for path, want := range map[string]wire.Mode{"/synced/program": wantMode, "/put/program": 0o644} {
		if status, err := c.dfs.Stat(c.ctx, dir+path); err != nil || status.Mode != want {
			c.t.Fatalf("%s has the mode %o, not %o: %v", path, status.Mode, want, err)
		}
	}
	return nil
}
