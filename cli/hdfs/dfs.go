package hdfs

import (
	"slices"
	"strings"
)

const (
	putSynopsis = "[-f] [-p] [-l] [-d] [-t N] [-q N] LOCAL... [DEST]"
	getSynopsis = "[-f] [-p] [-ignoreCrc] [-t N] [-q N] SOURCE... [LOCAL]"
	lsFlags     = "[-C] [-d] [-h] [-q] [-t] [-S] [-r] [-u]"
)

var getRefuses = reasons{"-crc": "content is always verified, and no .crc files are written"}

var dfs = &tool{
	name: "dfs", aliases: []string{"fs"}, short: "Work on files, spelled as in HDFS", flagsFirst: true,
	verbs: []verb{
		{name: "-appendToFile", synopsis: "LOCAL... FILE", run: appendToFile, refused: reasons{"-n": "an append goes on in the last block"}},
		{name: "-cat", synopsis: "[-ignoreCrc] FILE...", run: as("cat")},
		{name: "-checksum", synopsis: "[-v] FILE...", run: as("checksum")},
		{name: "-chgrp", synopsis: "[-R] GROUP PATH...", run: as("chgrp")},
		{name: "-chmod", synopsis: "[-R] MODE PATH...", run: chmod, verbatim: true},
		{name: "-chown", synopsis: "[-R] OWNER[:GROUP] PATH...", run: as("chown")},
		{name: "-concat", synopsis: "TARGET SOURCE...", run: as("concat")},
		{name: "-copyFromLocal", synopsis: putSynopsis, run: put},
		{name: "-copyToLocal", synopsis: getSynopsis, run: get, refused: getRefuses},
		{name: "-count", synopsis: "[-q] [-u] [-h] [-v] [-x] [PATH...]", run: as("count"),
			refused: reasons{"-t": noStorageTypes, "-e": noErasureCoding, "-s": "`dfsctl count --json` has what snapshots hold"}},
		{name: "-cp", synopsis: "[-f] [-p] [-d] [-t N] [-q N] SOURCE... DEST", run: cp,
			refused: reasons{somePreserved: "times, owners and modes are kept together or not at all; use -p"}},
		{name: "-createSnapshot", synopsis: "DIR [NAME]", run: as("snapshot", "create")},
		{name: "-deleteSnapshot", synopsis: "DIR NAME", run: deleteSnapshot},
		{name: "-df", synopsis: "[-h] [PATH...]", run: df},
		{name: "-du", synopsis: "[-s] [-h] [-v] [-x] [PATH...]", run: as("du")},
		{name: "-dus", synopsis: "[-h] [PATH...]", run: deprecated("du -s", as("du", "-s"))},
		{name: "-expunge", synopsis: "[-immediate] [-fs URL]", run: expunge},
		{name: "-find", synopsis: "[PATH...] [EXPRESSION]", run: verbatimAs("find"), verbatim: true},
		{name: "-get", synopsis: getSynopsis, run: get, refused: getRefuses},
		{name: "-getmerge", synopsis: "[-nl] [-skip-empty-file] SOURCE... LOCAL", run: getmerge},
		{name: "-head", synopsis: "FILE", run: as("head")},
		{name: "-ls", synopsis: lsFlags + " [-R] [PATH...]", run: as("ls"), refused: reasons{"-e": noErasureCoding}},
		{name: "-lsr", synopsis: lsFlags + " [PATH...]", run: deprecated("ls -R", as("ls", "-R"))},
		{name: "-mkdir", synopsis: "[-p] DIR...", run: as("mkdir")},
		{name: "-moveFromLocal", synopsis: "[-f] [-p] [-l] [-d] LOCAL... [DEST]", run: moveFromLocal},
		{name: "-mv", synopsis: "SOURCE... DEST", run: mv},
		{name: "-put", synopsis: putSynopsis, run: put},
		{name: "-renameSnapshot", synopsis: "DIR OLD NEW", run: renameSnapshot},
		{name: "-rm", synopsis: "[-f] [-r] [-R] [-skipTrash] [-safely] PATH...", run: as("rm")},
		{name: "-rmdir", synopsis: "[--ignore-fail-on-non-empty] DIR...", run: as("rmdir")},
		{name: "-rmr", synopsis: "[-f] [-skipTrash] PATH...", run: deprecated("-rm -r", as("rm", "-r"))},
		{name: "-setrep", synopsis: "[-R] [-w] N PATH...", run: setrep},
		{name: "-stat", synopsis: "[FORMAT] PATH...", run: as("stat")},
		{name: "-tail", synopsis: "[-f] [-s MS] FILE", run: tail},
		{name: "-test", synopsis: "[-e] [-d] [-f] [-s] [-z] [-r] [-w] PATH", run: as("test")},
		{name: "-text", synopsis: "[-ignoreCrc] FILE...", run: as("text")},
		{name: "-touch", synopsis: "[-a] [-m] [-c] [-t TIME] PATH...", run: touch},
		{name: "-touchz", synopsis: "PATH...", run: touchz},
		{name: "-truncate", synopsis: "[-w] LENGTH FILE...", run: as("truncate")},
	},
	refused: reasons{
		"-getfacl": noACLs, "-setfacl": noACLs, "-getfattr": noXAttrs, "-setfattr": noXAttrs,
		"-moveToLocal": "HDFS lacks it too; use -get, then -rm",
	},
}

func deprecated(successor string, run func(*call) error) func(*call) error {
	return func(c *call) error {
		c.Warnf("DEPRECATED: Please use '%s' instead.", successor)
		return run(c)
	}
}

// chmod leaves its flags to the native command, since a mode may look like one. They end where HDFS's do.
func chmod(c *call) error {
	if i := slices.IndexFunc(c.operands, func(arg string) bool { return !isFlag(arg) || arg == "--" }); i >= 0 && c.operands[i] != "--" {
		c.operands = slices.Insert(c.operands, i, "--")
	}
	return verbatimAs("chmod")(c)
}

// df widens the first column by the letter that makes hdfs:// of dfs://.
func df(c *call) error {
	return c.eachLine(c.relay("df"), func(line string) {
		if strings.HasPrefix(line, "dfs://") {
			c.say("h%s", line)
		} else {
			c.say("%s", strings.Replace(line, " ", "  ", 1))
		}
	})
}

// expunge has nothing to do without -immediate: the NameNode drops what has expired by itself.
func expunge(c *call) error {
	if err := c.checkURL(c.value("-fs")); err != nil || !c.has("-immediate") {
		return err
	}
	user, err := c.User()
	if err != nil {
		return err
	}
	return c.run("trash", "empty", "--quiet", "--user", user) // an administrator's would be everyone's
}

func deleteSnapshot(c *call) error {
	return c.changeSnapshot("rm", "Deleted snapshot "+c.operands[1])
}

func renameSnapshot(c *call) error {
	return c.changeSnapshot("rename", "Renamed snapshot "+c.operands[1]+" to "+c.operands[2])
}

func (c *call) changeSnapshot(command, done string) error {
	dir, err := c.Path(c.operands[0])
	if err != nil {
		return err
	}
	url, err := c.property("fs.defaultFS")
	if err != nil {
		return err
	}
	return c.runThen(done+" under "+url+dir, c.relay("snapshot", command)...)
}

func setrep(c *call) error {
	if !c.has("-w") {
		return as("setrep")(c)
	}
	var files []string
	err := c.eachLine(c.relay("setrep"), func(line string) {
		c.say("%s", line)
		c.Stdout.Flush()
		if _, file, found := strings.Cut(line, " set: "); found {
			files = append(files, file)
		}
	})
	if err != nil {
		return err
	}
	for _, file := range files {
		c.say("Waiting for %s ... done", file)
	}
	return nil
}

func tail(c *call) error {
	delete(c.flags, "-s") // it only says how often to look
	return as("tail")(c)
}
