package hdfs

import (
	"dfsctl/cli/internal/filecheck"
	"dfsctl/cli/shell"
)

var fsck = &tool{name: "fsck", short: "Find files that have lost data or copies", only: &verb{
	synopsis: "[PATH] [-files] [-blocks] [-locations] [-racks] [-openforwrite] [-list-corruptfileblocks] [-blockId BLOCK] [-move] [-delete]",
	run:      checkFiles, verbatim: true,
	refused: reasons{
		"-includeSnapshots": "give the path of a snapshot instead",
		"-replicaDetails":   "-locations shows each replica's state",
		"-maintenance":      "-locations shows each replica's state",
		"-replicate":        "repair is automatic, and --repair waits for it",
		"-storagepolicies":  "`dfsctl storage status` counts the blocks that are not on their tier",
		"-upgradedomains":   "there are no upgrade domains",
	},
}}

func checkFiles(c *call) error {
	var options filecheck.Options
	return c.withNativeFlags(options.AddFlags, func(args []string) error {
		if len(args) > 1 {
			return shell.Usagef("too many arguments; usage: dfsctl fsck [PATH]")
		}
		return options.Run(&c.Job, args)
	})
}
