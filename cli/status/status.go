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
)

const (
	// unknown is the verdict on a cluster that cannot be asked.
	unknown wire.Severity = "UNKNOWN"
	// statusTimeout answers before monitoring systems, which wait ten seconds, give up on us.
	statusTimeout = 5 * time.Second
)

// The JSON types that mirror wire's are made by conversion, so that a field added there cannot be forgotten here.

type verdictJSON struct {
	Health   wire.Severity `json:"health"`
	Problems []problemJSON `json:"problems"`
}

type problemJSON struct {
	Code     string        `json:"code"`
	Severity wire.Severity `json:"severity"`
	Message  string        `json:"message"`
	Next     string        `json:"next"`
}

type unknownJSON struct {
	verdictJSON
	Members []members.JSON `json:"members,omitempty"`
}

type statusJSON struct {
	verdictJSON
	Cluster     wire.ClusterID `json:"cluster"`
	Active      wire.NodeName  `json:"active"`
	Files       int64          `json:"files"`
	Directories int64          `json:"directories"`
	SafeMode    safemode.JSON  `json:"safe_mode"`
	DataNodes   nodeCountsJSON `json:"datanodes"`
	Blocks      blocksJSON     `json:"blocks"`
	Space       spaceJSON      `json:"space"`
	Recounting  bool           `json:"recounting"`
}

type nodeCountsJSON struct {
	Live           int `json:"live"`
	Late           int `json:"late"`
	Dead           int `json:"dead"`
	Maintenance    int `json:"maintenance"`
	Decommissioned int `json:"decommissioned"`
}

type blocksJSON struct {
	Total           int64 `json:"total"`
	Missing         int64 `json:"missing"`
	Corrupt         int64 `json:"corrupt"`
	UnderReplicated int64 `json:"under_replicated"`
	Unreachable     int64 `json:"unreachable"`
	Misplaced       int64 `json:"mis_replicated"`
	Excess          int64 `json:"excess"`
	Garbage         int64 `json:"garbage"`
	SetAside        int64 `json:"set_aside"`
}

type spaceJSON struct {
	Capacity  int64 `json:"capacity"`
	Used      int64 `json:"used"`
	Available int64 `json:"available"`
}

// Command returns `dfsctl status`.
func Command(env *shell.Env) *cobra.Command {
	return env.Define(run, &cobra.Command{
		Use:   "status",
		Short: "Say whether the cluster is healthy, and what to do if not",
		Long: `Print a verdict, each problem with its next step, and the cluster's figures.

The exit code is a monitoring plugin's: 0 OK, 1 WARN, 2 CRIT, 3 UNKNOWN. A cluster that has not
answered after ` + statusTimeout.String() + `, or after --timeout, is UNKNOWN.`,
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
	problem := problemJSON{"UNREACHABLE", unknown, err.Error(), "Check that a NameNode is running, and that the settings name it."}
	switch shell.CodeOf(err) {
	case shell.ExitUsage:
		problem.Code, problem.Next = "NOT_CONFIGURED", "Check the settings with `dfsctl config check`."
	case shell.ExitDenied:
		problem.Code, problem.Next = "NOT_PERMITTED", "Check that the credentials are this cluster's, and have not expired."
	}
	if len(group) > 0 {
		problem.Next = text.GroupVerdict(group)
	}
	if len(group) > 0 && group.Spare() < 0 {
		problem.Code = "NO_QUORUM"
	}
	described := members.Describe(group)
	if env.JSON {
		env.PrintJSON(unknownJSON{verdictJSON{unknown, []problemJSON{problem}}, described})
		return
	}
	env.Printf("%s  The cluster could not be asked. %s\n", unknown, problem.Next)
	if len(described) > 0 && !env.Quiet {
		env.Printf("\n")
		members.PrintTable(env, described)
	}
}

func printStatus(env *shell.Env, status wire.ClusterStatus) {
	if env.JSON {
		verdict := verdictJSON{status.Health, []problemJSON{}}
		for _, problem := range status.Problems {
			verdict.Problems = append(verdict.Problems, problemJSON(problem))
		}
		env.PrintJSON(statusJSON{
			verdict, status.Cluster, status.Active, status.Files, status.Directories, safemode.Describe(status.SafeMode),
			nodeCountsJSON(status.Nodes), blocksJSON(status.Blocks), spaceJSON(status.Space), status.Recounting,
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
			rows = append(rows, []string{string(problem.Severity), problem.Code, problem.Message}, []string{"", "", "Next: " + problem.Next})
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
	return [][]string{
		{"NameNode", fmt.Sprintf("%s active, safe mode %s", status.Active, strings.ToLower(safemode.OnOrOff(status.SafeMode)))},
		{"DataNodes", nodeFigures},
		{"Space", text.Space(status.Space)},
		{"Files", fmt.Sprintf("%s, directories %s", text.Number(status.Files), text.Number(status.Directories))},
		{"Blocks", blockFigures},
	}
}
