package hdfs

import (
	"cmp"
	"strings"
	"time"

	"dfsctl/cli/internal/balancing"
	"dfsctl/cli/internal/filecheck"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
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
			return shell.Usagef("accepts at most 1 arg(s), received %d; usage: dfsctl fsck [PATH]", len(args))
		}
		return options.Run(&c.Job, args)
	})
}

var balancer = &tool{name: "balancer", short: "Even out how full the DataNodes are", only: &verb{
	synopsis: "[-threshold POINTS] [-include NODES] [-exclude NODES] [-source NODES] [-policy POLICY] [-idleiterations N] [-runDuringUpgrade]",
	run:      balance,
	refused: reasons{
		"-blockpools": noFederation, "-asService": "run `dfsctl balancer start` from a timer",
		"-f": "list the DataNodes' names, with commas",
	},
}}

// goal has no use for -idleiterations and -policy: the NameNode judges when a run is stuck, and with
// one pool the policies are the same.
func (a arguments) goal() (goal wire.BalancerGoal, err error) {
	if policy := strings.ToLower(a.value("-policy")); a.has("-policy") && policy != "datanode" && policy != "blockpool" {
		return goal, shell.Usagef("-policy is datanode or blockpool")
	}
	goal.Threshold = wire.DefaultThreshold
	err = cmp.Or(
		a.read("-threshold", func(typed string) (err error) {
			goal.Threshold, err = text.ParseThreshold(typed)
			return err
		}),
		a.read("-include", shell.NodeList(&goal.Include)),
		a.read("-exclude", shell.NodeList(&goal.Exclude)),
		a.read("-source", shell.NodeList(&goal.Source)),
	)
	return goal, err
}

func balance(c *call) error {
	goal, err := c.goal()
	if err != nil {
		return err
	}
	if err := c.Connect(); err != nil {
		return err
	}
	run, _, err := balancing.Start(&c.Job, balancing.Options{Goal: goal})
	if err != nil {
		return err
	}
	if run, err = balancing.Follow(&c.Job, run); err != nil {
		return err
	}
	c.say("Time Stamp               Iteration#  Bytes Already Moved  Bytes Left To Move  Bytes Being Moved")
	c.say("%-24s %10d  %19s  %18s  %17s", time.Now().Format("Jan 2, 2006 3:04:05 PM"), 0, describeBytes(run.Moved), describeBytes(run.Left), describeBytes(0))
	switch run.State {
	case wire.BalancerStopped:
	case wire.BalancerStuck:
		c.say("No block can be moved. Exiting...")
	default:
		c.say("The cluster is balanced. Exiting...")
	}
	return balancing.Outcome(run)
}

const noBlockFiles = "replicas have another format; use `dfsctl fsck --verify`"

var debug = &tool{
	name: "debug", short: "Recover a lease, spelled as in HDFS",
	verbs:   []verb{{name: "recoverLease", synopsis: "-path PATH [-retries N]", run: connected(recoverLease)}},
	refused: reasons{"verify": noBlockFiles, "verifyMeta": noBlockFiles, "computeMeta": noBlockFiles, "verifyEC": "`dfsctl fsck --verify` checks the parity"},
}

// recoverLease has no use for -retries: recovery takes one step.
func recoverLease(c *call) error {
	typed := c.value("-path")
	path, err := c.Path(typed)
	if err == nil {
		_, err = c.DFS.RecoverLease(c.Ctx, path)
	}
	c.Report(typed, c.sayUnless(err, "recoverLease SUCCEEDED on %s", typed))
	return nil
}
