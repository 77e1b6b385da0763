package admin

import (
	"strings"

	"dfsctl/cli/shell"
	"dfsctl/wire"
)

type safeModeJSON struct {
	On      bool         `json:"on"`
	Reasons []reasonJSON `json:"reasons"`
}

type reasonJSON struct {
	Code    string          `json:"code"`
	Message string          `json:"message"`
	Next    string          `json:"next"`
	Nodes   []wire.NodeName `json:"nodes,omitempty"`
	Paths   []string        `json:"paths,omitempty"`
}

func safeModeOf(status wire.ClusterStatus) safeModeJSON {
	mode := safeModeJSON{On: len(status.SafeMode) > 0, Reasons: []reasonJSON{}}
	for _, reason := range status.SafeMode {
		mode.Reasons = append(mode.Reasons, reasonJSON(reason))
	}
	return mode
}

func onOrOff(status wire.ClusterStatus) string {
	if len(status.SafeMode) > 0 {
		return "ON"
	}
	return "OFF"
}

// InSafeMode returns an error that gives the reasons for safe mode, or nil if it is off.
func InSafeMode(status wire.ClusterStatus) error {
	if len(status.SafeMode) == 0 {
		return nil
	}
	var causes []string
	for _, reason := range status.SafeMode {
		causes = append(causes, reason.Message)
	}
	return wire.SafeMode.Errorf("the NameNode is in safe mode: %s; see `dfsctl safemode get`", strings.Join(causes, "; "))
}

// PrintSafeMode says whether safe mode is on, why, and how it ends.
func PrintSafeMode(env *shell.Env, status wire.ClusterStatus) {
	if env.JSON {
		env.PrintJSON(safeModeOf(status))
		return
	}
	env.Printf("Safe mode is %s\n", onOrOff(status))
	var rows [][]string
	for _, reason := range status.SafeMode {
		rows = append(rows, []string{reason.Code, reason.Message})
		for _, node := range reason.Nodes {
			rows = append(rows, []string{"", "Waiting for DataNode " + string(node)})
		}
		for _, path := range reason.Paths {
			rows = append(rows, []string{"", "Waiting for " + path})
		}
		rows = append(rows, []string{"", "Next: " + reason.Next})
	}
	env.PrintTable(rows)
}
