// Package status has `dfsctl status`.
package status

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/members"
	"dfsctl/cli/internal/safemode"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
	"dfsctl/wire/rpc"
)

// statusTimeout answers before monitoring systems, which wait ten seconds, give up on us.
const statusTimeout = 5 * time.Second

type verdictJSON struct {
	Health   wire.Severity  `json:"health"`
	Problems []wire.Problem `json:"problems"`
}

type unknownJSON struct {
	verdictJSON
	Members []members.JSON `json:"members,omitempty"`
}

type statusJSON struct {
	verdictJSON
	Cluster      wire.ClusterID      `json:"cluster"`
	Active       wire.NodeName       `json:"active"`
	Files        int64               `json:"files"`
	Directories  int64               `json:"directories"`
	SafeMode     safemode.JSON       `json:"safe_mode"`
	DataNodes    wire.NodeCounts     `json:"datanodes"`
	Blocks       wire.BlockCounts    `json:"blocks"`
	Space        wire.Space          `json:"space"`
	Recounting   bool                `json:"recounting"`
	Level        wire.Level          `json:"level"`
	LostInTrash  int64               `json:"lost_in_trash"`
	Repair       wire.RepairProgress `json:"repair"`
	FullIn       int64               `json:"full_in_seconds,omitempty"`
	VolumeDrains []wire.VolumeDrain  `json:"volume_drains,omitempty"`
	Storage      wire.StorageCounts  `json:"storage"`
}

// Command returns `dfsctl status`.
func Command(env *shell.Env) *cobra.Command {
	return env.Define(run, &cobra.Command{
		Use:   "status",
		Short: "Say whether the cluster is healthy, and what to do if not",
		Long: `Print a verdict, each problem with its next step, and the cluster's figures.

The exit code is the one that monitoring systems such as Nagios expect: 0 for
OK, 1 for WARN, 2 for CRIT and 3 for UNKNOWN. The verdict is UNKNOWN if the
cluster has not answered after ` + statusTimeout.String() + `, or after --timeout.`,
		Annotations: map[string]string{shell.Monitor: "yes"},
	})
}

func run(j *shell.Job, _ []string) error {
	j.DefaultTimeout(statusTimeout)
	if err := j.Connect(); err != nil {
		printUnknown(j.Env, err, nil)
		return shell.WithCode(shell.ExitUnavailable, err)
	}
	status, err := j.DFS.Status(j.Ctx)
	if err != nil {
		group, _ := j.DFS.Members(j.Ctx) // err says why none answers
		printUnknown(j.Env, err, group)
		return shell.WithCode(shell.ExitUnavailable, err)
	}
	printStatus(j.Env, status)
	return exitFor(status.Health)
}

func exitFor(health wire.Severity) error {
	switch health {
	case wire.SeverityOK:
		return nil
	case wire.SeverityWarn:
		return shell.ExitCode(1)
	case wire.SeverityCrit:
		return shell.ExitCode(2)
	}
	return shell.ExitCode(3)
}

func printUnknown(env *shell.Env, err error, group client.Group) {
	problem := wire.Problem{Code: wire.CodeUnreachable, Severity: wire.SeverityUnknown, Message: err.Error(), Next: "Check that a NameNode is running, and that the settings name it."}
	switch shell.CodeOf(err) {
	case shell.ExitUsage:
		problem.Code, problem.Next = wire.CodeNotConfigured, "Check the settings with `dfsctl config check`."
	case shell.ExitDenied:
		problem.Code, problem.Next = wire.CodeNotPermitted, "Check that the credentials are this cluster's, and have not expired."
	}
	if _, expired := rpc.ExpiryIn(err); expired {
		problem.Code, problem.Next = wire.CodeCertExpired, "A NameNode's certificate has expired. Run `dfsctl cert renew NAME`, and copy the folder to its host."
	} else if problem.Code == wire.CodeNotPermitted && ownCertificateExpired(env) {
		problem.Code, problem.Next = wire.CodeCertExpired, "Your certificate has expired. Ask an administrator to run `dfsctl cert renew NAME`."
	}
	if shell.CodeOf(err) == shell.ExitDenied && authorityExpired(env) {
		problem.Next = "The cluster's authority has expired. If this host's clock is right, ask an administrator to run `dfsctl cert replace-authority --ca DIR`."
	}
	if len(group) > 0 {
		problem.Next = text.GroupVerdict(group)
	}
	if len(group) > 0 && group.Spare() < 0 {
		problem.Code = wire.CodeNoQuorum
	}
	described := members.Describe(group)
	if env.JSON {
		env.PrintJSON(unknownJSON{verdictJSON{wire.SeverityUnknown, []wire.Problem{problem}}, described})
		return
	}
	env.Printf("%s  The cluster could not be asked. %s\n", wire.SeverityUnknown, problem.Next)
	if len(described) > 0 && !env.Quiet {
		env.Printf("\n")
		members.PrintTable(env, described)
	}
}

func authorityExpired(env *shell.Env) bool {
	credentials, err := env.Credentials()
	if err != nil {
		return false
	}
	expires := credentials.Trust().Expires
	return expires != 0 && time.Now().After(expires.Std())
}

func ownCertificateExpired(env *shell.Env) bool {
	credentials, err := env.Credentials()
	return err == nil && time.Now().After(credentials.Expires)
}

func printStatus(env *shell.Env, status wire.ClusterStatus) {
	if env.JSON {
		verdict := verdictJSON{status.Health, append([]wire.Problem{}, status.Problems...)}
		env.PrintJSON(statusJSON{
			verdict, status.Cluster, status.Active, status.Files, status.Directories, safemode.Describe(status.SafeMode),
			status.Nodes, status.Blocks, status.Space, status.Recounting, status.Level, status.LostInTrash, status.Repair, int64(status.FullIn.Seconds()), status.VolumeDrains,
			status.Storage,
		})
		return
	}
	env.Printf("%s  %s\n", status.Health, text.Consequence(status))
	if env.Quiet {
		return
	}
	if len(status.Problems) > 0 {
		var rows [][]string
		for _, problem := range status.Problems {
			rows = append(rows, []string{string(problem.Severity), string(problem.Code), problem.Message}, []string{"", "", "Next: " + problem.Next})
		}
		env.Printf("\n")
		env.PrintTable(rows)
	}
	env.Printf("\n")
	env.PrintTable(figures(status))
}

func figures(status wire.ClusterStatus) [][]string {
	nodes, blocks := status.Nodes, status.Blocks
	blockFigures := fmt.Sprintf("%s total, %s missing, %s corrupt, %s under-replicated",
		text.Number(blocks.Total), text.Number(blocks.Missing), text.Number(blocks.Corrupt), text.Number(blocks.UnderReplicated))
	if status.LostInTrash > 0 {
		blockFigures += ", " + text.Number(status.LostInTrash) + " unreadable in the trash"
	}
	if blocks.SetAside > 0 {
		blockFigures += ", " + text.Number(blocks.SetAside) + " set aside"
	}
	nodeFigures := fmt.Sprintf("%d live, %d late, %d dead", nodes.Live, nodes.Late, nodes.Dead)
	if nodes.Maintenance > 0 {
		nodeFigures += fmt.Sprintf(", %d in maintenance", nodes.Maintenance)
	}
	if nodes.Decommissioned > 0 {
		nodeFigures += fmt.Sprintf(", %d decommissioned", nodes.Decommissioned)
	}
	rows := [][]string{
		{"NameNode", fmt.Sprintf("%s active, safe mode %s", status.Active, strings.ToLower(safemode.OnOrOff(status.SafeMode)))},
		{"DataNodes", nodeFigures},
		{"Space", text.Space(status.Space)},
		{"Files", fmt.Sprintf("%s, directories %s", text.Number(status.Files), text.Number(status.Directories))},
		{"Blocks", blockFigures},
	}
	if status.Storage != (wire.StorageCounts{}) {
		rows = append(rows, []string{"Storage", text.StorageCounts(status.Storage)})
	}
	if status.Repair.Blocks > 0 {
		rows = append(rows, []string{"Repair", text.Repair(status.Repair)})
	}
	for _, v := range status.VolumeDrains {
		rows = append(rows, []string{"Draining", fmt.Sprintf("%s:%s, %s", v.Node, v.Dir, text.VolumeDrain(v.Drain))})
	}
	return append(rows, []string{"Format", fmt.Sprint("level ", status.Level)})
}
