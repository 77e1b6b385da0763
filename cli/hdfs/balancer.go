package hdfs

import (
	"cmp"
	"strings"
	"time"

	"dfsctl/cli/internal/balancing"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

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
