package upgrade

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// A feature does some work in the empty directory dir, with the commands of one version. It adds the files that it
// leaves to the cluster's model, and returns a check of anything else, or nil. The check is repeated after each phase.
//
// Every feature runs with each version's commands, under an active NameNode of each version, and again after finalizing.
// One that 0.1 lacks returns at once if version is c.old. One that needs level 2 checks that it is refused until c.finalized.
type feature func(c *cluster, version *binary, dir string) (check func())

var features = []feature{changeFiles, takeSnapshot, useTrash, undoSlips, setQuota, issueTokens, testAccess, useInodes, syncOddTree, useACLs}

// exercise runs every feature, and changes the policy, with both versions' commands.
func (c *cluster) exercise() {
	c.t.Helper()
	for _, version := range []*binary{c.old, c.new} {
		for _, work := range features {
			c.featureRuns++
			dir := fmt.Sprint("/features/", c.featureRuns)
			version.run("mkdir -p", dir)
			if check := work(c, version, dir); check != nil {
				check()
				c.checks = append(c.checks, check)
			}
		}
		c.changePolicy(version)
	}
	c.compareNameNodes()
}

// putRandom makes a file, which it does not add to the model.
func (b *binary) putRandom(path string, size int) []byte {
	b.t.Helper()
	data := randomBytes(size)
	must(b.t, b.put(path, data))
	return data
}

// unchanged returns a check that 0.1 prints for a command, with --json, what it does now. That must be something.
func (c *cluster) unchanged(words string, args ...string) func() {
	args = append(args, "--json")
	want := c.old.run(words, args...)
	return func() {
		c.t.Helper()
		if got := c.old.run(words, args...); got != want || want == "" {
			c.t.Fatalf("%s %s prints\n%.3000s\nand did print\n%.3000s", words, args, got, want)
		}
	}
}

// refuses checks that a command exits with 1, and returns all that it says.
func (b *binary) refuses(words string, args ...string) string {
	b.t.Helper()
	cmd := b.command(b.ctx, words, args...)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != 1 {
		b.t.Fatalf("%s: %s %s should exit with 1: %v\n%s", b.name, words, args, err, output)
	}
	return string(output)
}

func changeFiles(c *cluster, version *binary, dir string) func() {
	first, second := version.putRandom(dir+"/first", 100_000), version.putRandom(dir+"/second", 500)
	more := randomBytes(7000)
	version.run("truncate 70000", dir+"/first")
	_, err := version.pipe(more, "append -", dir+"/first")
	must(c.t, err)
	version.run("concat", dir+"/first", dir+"/second")
	version.run("mv", dir+"/first", dir+".moving") // to another directory, whose storage rule only level 2 can tell
	version.run("mv", dir+".moving", dir+"/whole")
	version.run("chmod 604", dir+"/whole")
	version.run("chown ann:dev", dir+"/whole")
	version.run("setrep 2", dir+"/whole")
	want := slices.Concat(first[:70000], more, second)
	c.files.add(dir+"/whole", want)

	local := filepath.Join(c.t.TempDir(), "whole")
	version.run("get", dir+"/whole", local)
	if got, err := os.ReadFile(local); !bytes.Equal(got, want) {
		c.t.Fatalf("%s: get made a file of %d bytes that differs: %v", version.name, len(got), err)
	}
	type entry struct {
		Path, Owner, Group, Mode string
		Size, Replication        int
	}
	if got := list[entry](version, "ls", dir); !slices.Equal(got, []entry{{dir + "/whole", "ann", "dev", "0604", len(want), 2}}) {
		c.t.Fatalf("%s lists %+v", version.name, got)
	}
	return c.unchanged("ls", dir)
}

func takeSnapshot(c *cluster, version *binary, dir string) func() {
	gone, cut := version.putRandom(dir+"/gone", 80_000), version.putRandom(dir+"/cut", 9000)
	version.run("snapshot create", dir, "kept")
	version.run("snapshot create", dir, "dropped")
	version.run("rm --skip-trash", dir+"/gone")
	version.run("truncate 10", dir+"/cut")
	version.run("snapshot rm --yes", dir, "dropped")
	c.files.add(dir+"/.snapshot/kept/gone", gone)
	c.files.add(dir+"/.snapshot/kept/cut", cut)
	c.files.add(dir+"/cut", cut[:10])
	return c.unchanged("snapshot ls", dir)
}

// useTrash restores one more file at each check, so that each version restores what the other has deleted.
func useTrash(c *cluster, version *binary, dir string) func() {
	const mostChecks = 10
	var deleted [][]byte
	for i := range mostChecks {
		deleted = append(deleted, randomBytes(2000))
		must(c.t, viaLibrary{c}.put(fmt.Sprint(dir, "/tree/", i), deleted[i]))
	}
	version.run("rm -r", dir+"/tree")
	restored := 0
	return func() {
		path := fmt.Sprint(dir, "/restored", restored)
		version.run("trash restore", fmt.Sprint(dir, "/tree/", restored), "--to", path)
		c.files.add(path, deleted[restored])
		restored++
	}
}

// undoSlips restores by glob and below a directory at any level, and by the commands of level 2 once there.
func undoSlips(c *cluster, version *binary, dir string) func() {
	if version == c.old {
		return nil
	}
	for _, name := range []string{"/a.log", "/b.txt"} {
		data := version.putRandom(dir+name, 100)
		defer c.files.add(dir+name, data) // only then, since other clients read what the model has
	}
	version.run("snapshot create", dir, "before")
	version.run("rm", dir+"/*")
	if listed := version.run("trash ls --json", dir); strings.Count(listed, "\n") != 2 {
		c.t.Fatalf("trash ls should list two files:\n%s", listed)
	}
	version.run("trash restore", dir+"/*.log")
	version.run("trash restore", dir)
	for _, args := range [][]string{{"trash undo"}, {"snapshot restore", dir, "before"}, {"trash rm", dir + "/a.log"}} {
		if c.finalized {
			if args[0] != "trash rm" { // which destroys what the snapshot's restore has left in the trash
				version.run("rm", dir+"/a.log")
			}
			version.run(args[0], args[1:]...)
		} else if said := version.refuses(args[0], args[1:]...); !strings.Contains(said, "upgrade finalize") {
			c.t.Fatalf("%s should ask for the upgrade to be finalized: %s", args[0], said)
		} else if args[0] == "trash undo" && !strings.Contains(said, "trash restore") {
			c.t.Fatalf("trash undo should name what works meanwhile: %s", said)
		}
	}
	return nil
}

func setQuota(c *cluster, version *binary, dir string) func() {
	version.run("quota set --names 2 --space 1G", dir)
	version.run("protect set", dir)
	c.files.add(dir+"/only", version.putRandom(dir+"/only", 100))
	sameUse := c.unchanged("count -q", dir)
	return func() {
		sameUse()
		if err := c.dfs.Mkdir(c.ctx, dir+"/over", 0o755); wire.KindOf(err) != wire.OverQuota {
			c.t.Fatalf("the quota of %s does not hold: %v", dir, err)
		}
		if err := c.dfs.Rename(c.ctx, dir, dir+"-moved", client.RenameOptions{}); wire.KindOf(err) != wire.Guarded {
			c.t.Fatalf("%s is not protected: %v", dir, err)
		}
	}
}

func issueTokens(c *cluster, version *binary, dir string) func() {
	c.files.add(dir+"/file", version.putRandom(dir+"/file", 100))
	good, revoked := strings.TrimSpace(version.run("token issue ann")), strings.TrimSpace(version.run("token issue bob"))
	version.run("token revoke", revoked)
	return func() {
		data, err := viaGateway{c, good}.get(dir + "/file")
		must(c.t, err)
		must(c.t, c.files.check(dir+"/file", data))
		if _, err := (viaGateway{c, revoked}).get(dir + "/file"); !strings.Contains(fmt.Sprint(err), "401 Unauthorized") {
			c.t.Fatalf("a revoked token gets: %v", err)
		}
	}
}

func testAccess(c *cluster, version *binary, dir string) func() {
	credentials := filepath.Join(c.t.TempDir(), "user")
	version.run("cert issue user", fmt.Sprint("user", c.featureRuns), "--ca", filepath.Join(c.dir, "ca"), "--out", credentials)
	asUser := "--config=" + filepath.Join(credentials, "client.toml")
	version.run("test -r", dir, asUser)
	version.refuses("test -w", dir, asUser)
	return nil
}

// useInodes tries what the library can do only at level 2. Release 0.1 would ignore a condition, and make the change.
func useInodes(c *cluster, version *binary, dir string) func() {
	if version == c.old {
		return nil
	}
	path := dir + "/file"
	c.files.add(path, version.putRandom(path, 100))
	untouched := c.unchanged("ls -R", dir)
	parent, err := c.dfs.Stat(c.ctx, dir)
	must(c.t, err)
	file, err := c.dfs.Open(c.ctx, path)
	must(c.t, err)
	defer file.Close()

	// At level 2 the calls that would change something are refused too, because no file meets this condition.
	wrong, onRead, onChange := parent.Unchanged(), wire.Incompatible, wire.Incompatible
	if c.finalized {
		onRead, onChange = "", wire.Changed
	}
	failure := func(_ any, err error) error { return err }
	expect := func(want wire.Kind, what string, err error) {
		if wire.KindOf(err) != want || want == wire.Incompatible && !strings.Contains(err.Error(), "needs format level 2") {
			c.t.Fatalf("%s should end as %q, and gives: %v", what, want, err)
		}
	}
	byID, replace := wire.PathIn(parent.ID, "file"), client.CreateOptions{Overwrite: true, If: wrong, BlockSize: 1 << 20}
	expect(onRead, "a pin", file.Pin())
	expect(onRead, "a stat by ID", failure(c.dfs.Stat(c.ctx, byID)))
	expect(onChange, "a delete", failure(c.dfs.Delete(c.ctx, path, client.DeleteOptions{If: wrong})))
	expect(onChange, "a rename", c.dfs.Rename(c.ctx, path, dir+"/moved", client.RenameOptions{If: wrong}))
	expect(onChange, "a truncate", failure(c.dfs.TruncateWith(c.ctx, path, 1, client.TruncateOptions{If: wrong})))
	expect(onChange, "a change of owner", c.dfs.SetAttributesIf(c.ctx, path, wire.Attributes{Owner: "ann"}, wrong))
	expect(onChange, "an append", failure(c.dfs.AppendWith(c.ctx, path, client.AppendOptions{If: wrong})))
	expect(onChange, "a create", failure(c.dfs.Create(c.ctx, path, replace)))
	for _, size := range fileSizes {
		expect(onChange, "a put", failure(c.dfs.Put(c.ctx, path, bytes.NewReader(randomBytes(size)), replace)))
		if !c.finalized {
			expect(onChange, "a put by ID", failure(c.dfs.Put(c.ctx, byID, bytes.NewReader(randomBytes(size)), client.CreateOptions{Overwrite: true})))
		}
	}
	if !c.finalized {
		expect(onChange, "a delete by ID", failure(c.dfs.Delete(c.ctx, byID, client.DeleteOptions{})))
	}
	return untouched
}

// changePolicy has each version change a setting of its own, and checks that no other has changed.
func (c *cluster) changePolicy(version *binary) {
	c.t.Helper()
	want, _, err := c.dfs.Policy(c.ctx)
	must(c.t, err)
	key, value := "trash_period", &want.TrashPeriod
	if version == c.old {
		key, value = "scan_period", &want.ScanPeriod
	}
	*value += time.Hour
	version.run("config set", key, value.String())
	c.policy = &want
	c.checkPolicy()
}

func (c *cluster) checkPolicy() {
	c.t.Helper()
	got, _, err := c.dfs.Policy(c.ctx)
	if must(c.t, err); !reflect.DeepEqual(&got, c.policy) {
		c.t.Fatalf("the policy is\n%+v\nand should be\n%+v", got, c.policy)
	}
}

var large = flag.Bool("large", false, "fill the cluster with all of Go's source tree, and not with a part")

// fill stores Go's source tree, with a snapshot of it, and some large files.
func (c *cluster) fill() {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	must(c.t, err)
	tree, largeSize := "src/net", 10<<20
	if *large {
		tree, largeSize = "src", 70<<20
	}
	tree, err = filepath.EvalSymlinks(filepath.Join(strings.TrimSpace(string(root)), tree))
	must(c.t, err)
	c.old.run("put", tree, "/go")
	c.old.run("snapshot create /go before")
	must(c.t, eachFile(os.DirFS(tree), func(name string, data []byte) { c.files.add("/go/"+name, data) }))
	for i := range 2 {
		path, data := fmt.Sprint("/large/", i), randomBytes(largeSize+i)
		_, err := c.old.pipe(data, "put -", path)
		must(c.t, err)
		c.files.add(path, data)
	}
	c.checks = append(c.checks, c.unchanged("ls -R /go /large"), c.unchanged("ls -R /go/.snapshot/before"))
}
