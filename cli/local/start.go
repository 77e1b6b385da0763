package local

import (
	"os"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/localcluster"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
)

func (o *options) startCommand(env *shell.Env) *cobra.Command {
	cmd := env.Define(o.start, &cobra.Command{
		Use:   "start [NODE...]",
		Short: "Make the cluster if need be, and start the nodes that are not running",
		Long: `Make the cluster the first time, and start the nodes that are not running, or
only those named. The command returns when the cluster accepts writes. If you
name nodes, it returns when those nodes answer.

Settings given with --set are kept. A running node whose own settings change is
restarted.`,
		Example: `  dfsctl local start
  dfsctl local start --dir /tmp/five --datanodes 5 --set block_size=16M
  dfsctl local start --dir /tmp/ha --namenodes 2 --journalnodes 1
  dfsctl local start --gateway
  dfsctl local start dn2
  dfsctl local start dn4 dn5 --set tier=ssd`,
		Args: cobra.ArbitraryArgs,
	})
	flags := cmd.Flags()
	flags.IntVar(&o.shape.NameNodes, "namenodes", 1, "how many NameNodes")
	flags.IntVar(&o.shape.JournalNodes, "journalnodes", 0, "how many JournalNodes")
	flags.IntVar(&o.shape.DataNodes, "datanodes", 3, "how many DataNodes")
	flags.IntVar(&o.shape.Racks, "racks", 2, "how many racks, which the DataNodes take in turn")
	flags.BoolVar(&o.shape.CheckpointNode, "checkpointnode", false, "run a checkpoint node too")
	flags.BoolVar(&o.shape.Gateway, "gateway", false, "run a gateway too")
	return cmd
}

func (o *options) start(j *shell.Job, names []string) error {
	folder := o.meantFolder
	if len(names) == 0 && len(j.Assignments) == 0 { // it changes nothing that runs
		folder = o.folder
	}
	dir, err := folder(j)
	if err != nil {
		return err
	}
	c, err := localcluster.Start(j.Ctx, j.Env, dir, o.shape, names)
	if err != nil {
		return err
	}
	if !j.Given("dir") {
		if err := c.BecomeDefault(j.Env); err != nil {
			j.Warnf("it did not become your default cluster: %v", err)
		}
	}
	if j.Quiet && !j.JSON {
		return nil
	}
	nodes, err := printStatus(j.Env, c)
	if err == nil && len(names) == 0 {
		advise(j.Env, c, nodes)
	}
	return err
}

// advise prints commands to try, which work as they are printed.
func advise(env *shell.Env, c *localcluster.Cluster, nodes []localcluster.NodeStatus) {
	program := invocation()
	env.Infof("")
	env.Infof("The cluster is ready. Try:")
	if !c.IsConfigured(env) {
		env.Infof("  export DFSCTL_CONFIG=%s", text.Quote(c.ClientFile()))
	}
	env.Infof("  echo hello | %s put - /hello.txt", program)
	env.Infof("  %s ls /", program)
	env.Infof("  %s status", program)
	for _, n := range nodes {
		if n.URL != "" {
			env.Infof(`  curl -H "Authorization: Bearer $(%s token issue %s)" '%s/webhdfs/v1/?op=LISTSTATUS'`, program, localcluster.AdminName, n.URL)
		}
		if n.HDFSURL != "" {
			env.Infof("  %s token issue %s --hadoop-conf hadoop-conf  # for %s", program, localcluster.AdminName, n.HDFSURL)
		}
	}
	env.Infof("  %s local stop%s", program, localcluster.DirFlag(env, c.Dir()))
}

// invocation is what the user types to run this program again.
func invocation() string {
	self, err := os.Executable()
	if err != nil {
		return "dfsctl"
	}
	if found, err := exec.LookPath("dfsctl"); err == nil && localcluster.SameFile(found, self) {
		return "dfsctl"
	}
	if strings.Contains(self, "/go-build") {
		return "go run ."
	}
	return text.Quote(self)
}
