package hdfs

import (
	"strings"
	"time"

	"dfsctl/cli/shell"
	"dfsctl/wire"
)

var version = &tool{name: "version", short: "Print dfsctl's version", only: &verb{run: as("version")}}

var fsck = &tool{name: "fsck", short: "Find files that have lost data or copies", only: &verb{
	synopsis: "[PATH] [-files] [-blocks] [-locations] [-racks] [-openforwrite] [-list-corruptfileblocks] [-blockId BLOCK] [-move] [-delete]",
	run:      verbatimAs("fsck"), verbatim: true,
	refused: reasons{
		"-includeSnapshots": "give the path of a snapshot instead",
		"-replicaDetails":   "-locations shows each replica's state",
		"-maintenance":      "-locations shows each replica's state",
		"-replicate":        "repair is automatic, and --repair waits for it",
		"-storagepolicies":  noStorageTypes,
		"-upgradedomains":   "there are no upgrade domains",
	},
}}

var balancer = &tool{name: "balancer", short: "Even out how full the DataNodes are", only: &verb{
	synopsis: "[-threshold POINTS] [-include NODES] [-exclude NODES] [-source NODES] [-policy POLICY] [-idleiterations N] [-runDuringUpgrade]",
	run:      balance,
	refused: reasons{
		"-blockpools": noFederation, "-asService": "run `dfsctl balancer start` from a timer",
		"-f": "list the DataNodes' names, with commas",
	},
}}

func balance(c *call) error {
	if policy := strings.ToLower(c.value("-policy")); c.has("-policy") && policy != "datanode" && policy != "blockpool" {
		return shell.Usagef("-policy is datanode or blockpool")
	}
	// With one pool the policies are the same, and the NameNode judges when a run is stuck.
	for _, moot := range []string{"-policy", "-idleiterations", "-runDuringUpgrade"} {
		delete(c.flags, moot)
	}
	type run struct {
		State       wire.BalancerState
		Moved, Left int64
	}
	return eachResult(c, c.relay("balancer"), func(r run) {
		c.say("Time Stamp               Iteration#  Bytes Already Moved  Bytes Left To Move  Bytes Being Moved")
		c.say("%-24s %10d  %19s  %18s  %17s", time.Now().Format("Jan 2, 2006 3:04:05 PM"), 0, describeBytes(r.Moved), describeBytes(r.Left), describeBytes(0))
		switch r.State {
		case wire.BalancerStopped:
		case wire.BalancerStuck:
			c.say("No block can be moved. Exiting...")
		default:
			c.say("The cluster is balanced. Exiting...")
		}
	})
}

const noBlockFiles = "replicas have another format; use `dfsctl fsck --verify`"

var debug = &tool{
	name: "debug", short: "Recover a lease, spelled as in HDFS",
	verbs:   []verb{{name: "recoverLease", synopsis: "-path PATH [-retries N]", run: recoverLease}},
	refused: reasons{"verify": noBlockFiles, "verifyMeta": noBlockFiles, "computeMeta": noBlockFiles, "verifyEC": noErasureCoding},
}

// recoverLease has no use for -retries: recovery takes one step.
func recoverLease(c *call) error {
	return c.runThen("recoverLease SUCCEEDED on "+c.value("-path"), "lease", "recover", "--", c.value("-path"))
}
