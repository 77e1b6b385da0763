package upgrade

import "strings"

// useACLs is refused until the upgrade is finalized. From then on, 0.1's commands must still list what has ACLs.
func useACLs(c *cluster, version *binary, dir string) func() {
	if version == c.old {
		return nil
	}
	path := dir + "/file"
	c.files.add(path, version.putRandom(path, 100))
	version.run("--set umask=077 mkdir", dir+"/private")
	for _, change := range []string{"setfacl -m group:dev:rw", "setfattr -n user.origin -v here", "chmod 4664"} {
		if c.finalized {
			version.run(change, path)
		} else if said := version.refuses(change, path); !strings.Contains(said, "format level 2") {
			c.t.Fatalf("%s says: %s", change, said)
		}
	}
	listed := c.unchanged("ls", dir)
	named := c.finalized
	return func() {
		listed()
		if acl := version.run("getfacl", path); strings.Contains(acl, "group:dev:rw-") != named || !strings.Contains(acl, "user::rw-") {
			c.t.Fatalf("getfacl prints:\n%s", acl)
		}
		if got := list[struct{ Mode string }](c.old, "ls", dir); len(got) != 2 || got[1].Mode != "0700" {
			c.t.Fatalf("0.1 lists %+v", got)
		}
	}
}
