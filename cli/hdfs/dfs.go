package hdfs

import "dfsctl/cli/internal/change"

const (
	putSynopsis = "[-f] [-p] [-l] [-d] [-t N] [-q N] LOCAL... [DEST]"
	getSynopsis = "[-f] [-p] [-ignoreCrc] [-t N] [-q N] SOURCE... [LOCAL]"
	lsFlags     = "[-C] [-d] [-h] [-q] [-t] [-S] [-r] [-u]"
)

var getRefuses = reasons{"-crc": "content is always verified, and no .crc files are written"}

var dfs = &tool{
	name: "dfs", aliases: []string{"fs"}, short: "Work on files, spelled as in HDFS", flagsFirst: true,
	verbs: []verb{
		{name: "-appendToFile", synopsis: "LOCAL... FILE", run: onPaths(appendToFile), refused: reasons{"-n": "an append goes on in the last block"}},
		{name: "-cat", synopsis: "[-ignoreCrc] FILE...", run: orLocal(cat, catLocal)},
		{name: "-checksum", synopsis: "[-v] FILE...", run: onPaths(checksum)},
		{name: "-chgrp", synopsis: "[-R] GROUP PATH...", run: chown(change.ParseGroup)},
		{name: "-chmod", synopsis: "[-R] MODE PATH...", run: chmod, verbatim: true},
		{name: "-chown", synopsis: "[-R] OWNER[:GROUP] PATH...", run: chown(change.ParseOwner)},
		{name: "-concat", synopsis: "TARGET SOURCE...", run: onPaths(concat)},
		{name: "-copyFromLocal", synopsis: putSynopsis, run: onPaths(put)},
		{name: "-copyToLocal", synopsis: getSynopsis, run: onPaths(get), refused: getRefuses},
		{name: "-count", synopsis: "[-q] [-u] [-h] [-v] [-x] [-e] [PATH...]", run: onPaths(count),
			refused: reasons{"-t": noTierQuotas, "-s": "`dfsctl count --json` has what snapshots hold"}},
		{name: "-cp", synopsis: "[-f] [-p] [-d] [-t N] [-q N] SOURCE... DEST", run: onPaths(cpAnywhere),
			refused: reasons{somePreserved: "times, owners and modes are kept together or not at all; use -p"}},
		{name: "-createSnapshot", synopsis: "DIR [NAME]", run: onPaths(createSnapshot)},
		{name: "-deleteSnapshot", synopsis: "DIR NAME", run: onPaths(deleteSnapshot)},
		{name: "-df", synopsis: "[-h] [PATH...]", run: onPaths(df)},
		{name: "-du", synopsis: "[-s] [-h] [-v] [-x] [PATH...]", run: onPaths(du)},
		{name: "-dus", synopsis: "[-h] [PATH...]", run: deprecated("du -s", "-s", onPaths(du))},
		{name: "-expunge", synopsis: "[-immediate] [-fs URL]", run: expunge},
		{name: "-find", synopsis: "[PATH...] [EXPRESSION]", run: findPaths, verbatim: true},
		{name: "-get", synopsis: getSynopsis, run: onPaths(get), refused: getRefuses},
		{name: "-getfacl", synopsis: "[-R] PATH...", run: onPaths(getfacl)},
		{name: "-getfattr", synopsis: "[-R] [-n NAME] [-d] [-e ENCODING] PATH...", run: onPaths(getfattr)},
		{name: "-getmerge", synopsis: "[-nl] [-skip-empty-file] SOURCE... LOCAL", run: onPaths(getmerge)},
		{name: "-head", synopsis: "FILE", run: onPaths(head)},
		{name: "-ls", synopsis: lsFlags + " [-R] [-e] [PATH...]", run: orLocal(ls, lsLocal)},
		{name: "-lsr", synopsis: lsFlags + " [PATH...]", run: deprecated("ls -R", "-R", orLocal(ls, lsLocal))},
		{name: "-mkdir", synopsis: "[-p] DIR...", run: orLocal(mkdir, mkdirLocal)},
		{name: "-moveFromLocal", synopsis: "[-f] [-p] [-l] [-d] LOCAL... [DEST]", run: onPaths(moveFromLocal)},
		{name: "-mv", synopsis: "SOURCE... DEST", run: onPaths(mv)},
		{name: "-put", synopsis: putSynopsis, run: onPaths(put)},
		{name: "-renameSnapshot", synopsis: "DIR OLD NEW", run: onPaths(renameSnapshot)},
		{name: "-rm", synopsis: "[-f] [-r] [-R] [-skipTrash] [-safely] PATH...", run: onPaths(rm)},
		{name: "-rmdir", synopsis: "[--ignore-fail-on-non-empty] DIR...", run: onPaths(rmdir)},
		{name: "-rmr", synopsis: "[-f] [-skipTrash] PATH...", run: deprecated("-rm -r", "-r", onPaths(rm))},
		{name: "-setfacl", synopsis: "[-R] [-b] [-k] [-m] [-x] [--set] [ENTRIES] PATH...", run: onPaths(setfacl)},
		{name: "-setfattr", synopsis: "[-n NAME] [-v VALUE] [-x NAME] PATH...", run: onPaths(setfattr)},
		{name: "-setrep", synopsis: "[-R] [-w] N PATH...", run: onPaths(setrep)},
		{name: "-stat", synopsis: "[FORMAT] PATH...", run: onPaths(stat)},
		{name: "-tail", synopsis: "[-f] [-s MS] FILE", run: onPaths(tail)},
		{name: "-test", synopsis: "[-e] [-d] [-f] [-s] [-z] [-r] [-w] PATH", run: orLocal(test, testLocal)},
		{name: "-text", synopsis: "[-ignoreCrc] FILE...", run: orLocal(decompress, decompressLocal)},
		{name: "-touch", synopsis: "[-a] [-m] [-c] [-t TIME] PATH...", run: onPaths(touch)},
		{name: "-touchz", synopsis: "PATH...", run: onPaths(touchz)},
		{name: "-truncate", synopsis: "[-w] LENGTH FILE...", run: onPaths(truncate)},
	},
	refused: reasons{"-moveToLocal": "HDFS lacks it too; use -get, then -rm"},
}

// deprecated returns a verb that is its successor with a flag that goes without saying.
func deprecated(successor, flag string, run func(*call) error) func(*call) error {
	return func(c *call) error {
		c.Warnf("DEPRECATED: Please use '%s' instead.", successor)
		c.flags[flag] = nil
		return run(c)
	}
}
