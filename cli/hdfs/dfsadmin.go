package hdfs

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/change"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

const (
	noUpgradeSteps = "an upgrade is a rolling restart, with nothing to prepare or finalize"
	inCertificates = "users and groups come from certificates; see `dfsctl cert`"
)

var byStorageType = reasons{"-storageType": noStorageTypes}

var dfsadmin = &tool{
	name: "dfsadmin", short: "Run the cluster, spelled as in HDFS",
	verbs: []verb{
		{name: "-report", synopsis: "[-live] [-dead] [-decommissioning] [-enteringmaintenance] [-inmaintenance]", run: report},
		{name: "-printTopology", run: printTopology},
		{name: "-safemode", synopsis: "enter|leave|get|wait|forceExit", run: safemode},
		{name: "-saveNamespace", synopsis: "[-beforeShutdown]", run: func(c *call) error {
			return c.runThen("Save namespace successful", "meta", "checkpoint")
		}},
		{name: "-rollEdits", run: rollEdits},
		{name: "-fetchImage", synopsis: "DIR", run: fetchImage},
		{name: "-refreshNodes", run: refreshNodes},
		{name: "-setQuota", synopsis: "N DIR...", run: onPaths(setNameQuota)},
		{name: "-clrQuota", synopsis: "DIR...", run: clearQuota(change.ClearQuotaOptions{Names: true})},
		{name: "-setSpaceQuota", synopsis: "SIZE DIR...", run: onPaths(setSpaceQuota), refused: byStorageType},
		{name: "-clrSpaceQuota", synopsis: "DIR...", run: clearQuota(change.ClearQuotaOptions{Space: true}), refused: byStorageType},
		{name: "-allowSnapshot", synopsis: "DIR", run: allowSnapshot},
		{name: "-listOpenFiles", synopsis: "[-path PATH]", run: listOpenFiles,
			refused: reasons{"-blockingDecommission": "`dfsctl node show NAME` says what holds up a node"}},
		{name: "-setBalancerBandwidth", synopsis: "SIZE", run: setBalancerBandwidth},
	},
	refused: reasons{
		"-disallowSnapshot":                    "the owner of any directory may take its snapshots",
		"-triggerBlockReport":                  "DataNodes report each change at once; `dfsctl fsck --verify` rereads replicas",
		"-metasave":                            "use `dfsctl fsck` and `dfsctl node ls`",
		"-reconfig":                            "use `dfsctl config set`, or send the node SIGHUP",
		"-shutdownDatanode":                    "send the DataNode SIGTERM",
		"-getDatanodeInfo":                     "use `dfsctl node show NAME`",
		"-getVolumeReport":                     "use `dfsctl node show NAME`",
		"-getBalancerBandwidth":                "use `dfsctl balancer status`",
		"-evictWriters":                        "use `dfsctl lease recover PATH`",
		"-restoreFailedStorage":                "a NameNode has one folder; see `dfsctl ha replace`",
		"-rollingUpgrade":                      noUpgradeSteps,
		"-upgrade":                             noUpgradeSteps,
		"-finalizeUpgrade":                     noUpgradeSteps,
		"-refreshServiceAcl":                   inCertificates,
		"-refreshUserToGroupsMappings":         inCertificates,
		"-refreshSuperUserGroupsConfiguration": inCertificates,
		"-refreshNamenodes":                    noFederation,
		"-deleteBlockPool":                     noFederation,
	},
}

func (c *call) saySafeMode(on bool) {
	if on {
		c.say("Safe mode is ON")
	} else {
		c.say("Safe mode is OFF")
	}
}

func safemode(c *call) error {
	action := c.operands[0]
	if action == "forceExit" {
		action = "leave"
	}
	if !slices.Contains([]string{"enter", "leave", "get", "wait"}, action) {
		return shell.Usagef("%q is not enter, leave, get, wait or forceExit", action)
	}
	return eachResult(c, []string{"safemode", action}, func(mode struct{ On bool }) { c.saySafeMode(mode.On) })
}

func rollEdits(c *call) error {
	return eachResult(c, []string{"meta", "roll"}, func(segment struct{ First wire.TxID }) {
		c.say("Successfully rolled edit logs.\nNew segment starts at txid %d", segment.First)
	})
}

func fetchImage(c *call) error {
	if dir := &c.operands[0]; *dir != "" {
		*dir += "/" // or a missing one would be taken for a file's name
	}
	return as("meta", "backup", "--quiet")(c)
}

func refreshNodes(c *call) error {
	settings, err := c.Settings()
	if err != nil {
		return err
	}
	if settings.ExcludeFile == "" {
		return shell.Usagef("no exclude file is named; set exclude_file, or give -D dfs.hosts.exclude=FILE")
	}
	return c.runThen("Refresh nodes successful", "node", "refresh", "--", settings.ExcludeFile)
}

func setNameQuota(c *call, j *batch.Job) error {
	names, err := strconv.ParseInt(c.operands[0], 0, 64)
	if err != nil {
		return shell.Usagef("%q is not a number of names", c.operands[0])
	}
	return change.SetQuota(j, c.operands[1:], change.Quota{Names: &names})
}

func setSpaceQuota(c *call, j *batch.Job) error {
	size, err := text.ParseSize(c.operands[0])
	if err != nil {
		return shell.Usage(err)
	}
	return change.SetQuota(j, c.operands[1:], change.Quota{Space: &size})
}

func clearQuota(o change.ClearQuotaOptions) func(*call) error {
	return onPaths(func(c *call, j *batch.Job) error { return change.ClearQuota(j, c.operands, o) })
}

func listOpenFiles(c *call) (err error) {
	under := "/"
	if c.has("-path") {
		if under, err = c.Path(c.value("-path")); err != nil {
			return err
		}
	}
	const row = "%-20s\t%-20s\t%s"
	var rows [][]any
	if err := eachResult(c, []string{"lease", "ls"}, func(lease struct{ Path, User, Host string }) {
		if strings.HasPrefix(lease.Path, under) { // as in HDFS, any prefix will do
			rows = append(rows, []any{cmp.Or(lease.Host, "-"), lease.User, lease.Path})
		}
	}); err != nil {
		return err
	}
	c.say(row, "Client Host", "Client Name", "Open File Path")
	for _, cells := range rows {
		c.say(row, cells...)
	}
	return nil
}

func setBalancerBandwidth(c *call) error {
	perSecond, err := text.ParseSize(c.operands[0])
	switch {
	case err != nil:
		return shell.Usage(err)
	case perSecond == 0:
		return unsupported("0", "HDFS would ignore it, and here it would lift the limit; see `dfsctl config set`")
	}
	bytes := strconv.FormatInt(perSecond, 10)
	return c.runThen("Balancer bandwidth is set to "+bytes, "config", "set", "balancer_bandwidth="+bytes)
}
