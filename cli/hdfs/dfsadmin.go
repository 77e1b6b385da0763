package hdfs

import (
	"cmp"
	"strconv"
	"strings"

	"dfsctl/cli/internal/balancing"
	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/change"
	"dfsctl/cli/internal/exclude"
	"dfsctl/cli/internal/metadata"
	"dfsctl/cli/internal/safemode"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

const inCertificates = "users and groups come from certificates; see `dfsctl cert`"

var byStorageType = reasons{"-storageType": noTierQuotas}

var dfsadmin = &tool{
	name: "dfsadmin", short: "Run the cluster, spelled as in HDFS",
	verbs: []verb{
		{name: "-report", synopsis: "[-live] [-dead] [-decommissioning] [-enteringmaintenance] [-inmaintenance]", run: connected(report)},
		{name: "-printTopology", run: connected(printTopology)},
		{name: "-safemode", synopsis: "enter|leave|get|wait|forceExit", run: connected(safeMode)},
		{name: "-saveNamespace", synopsis: "[-beforeShutdown]", run: connected(saveNamespace)},
		{name: "-rollEdits", run: connected(rollEdits)},
		{name: "-fetchImage", synopsis: "DIR", run: fetchImage},
		{name: "-refreshNodes", run: connected(refreshNodes)},
		{name: "-setQuota", synopsis: "N DIR...", run: onPaths(setNameQuota)},
		{name: "-clrQuota", synopsis: "DIR...", run: clearQuota(change.ClearQuotaOptions{Names: true})},
		{name: "-setSpaceQuota", synopsis: "SIZE DIR...", run: onPaths(setSpaceQuota), refused: byStorageType},
		{name: "-clrSpaceQuota", synopsis: "DIR...", run: clearQuota(change.ClearQuotaOptions{Space: true}), refused: byStorageType},
		{name: "-allowSnapshot", synopsis: "DIR", run: allowSnapshot},
		{name: "-listOpenFiles", synopsis: "[-path PATH]", run: connected(listOpenFiles),
			refused: reasons{"-blockingDecommission": "`dfsctl node show NAME` says what holds up a node"}},
		{name: "-setBalancerBandwidth", synopsis: "SIZE", run: connected(setBalancerBandwidth)},
		{name: "-rollingUpgrade", synopsis: "[query|prepare|finalize]", run: connected(rollingUpgrade)},
		{name: "-finalizeUpgrade", run: connected(finalizeUpgrade)},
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
		"-upgrade":                             "use -rollingUpgrade, or `dfsctl upgrade`",
		"-refreshServiceAcl":                   inCertificates,
		"-refreshUserToGroupsMappings":         inCertificates,
		"-refreshSuperUserGroupsConfiguration": inCertificates,
		"-refreshNamenodes":                    noFederation,
		"-deleteBlockPool":                     noFederation,
	},
}

func (c *call) saySafeMode(reasons []wire.SafeModeReason) {
	c.say("Safe mode is %s", safemode.OnOrOff(reasons))
}

func safeMode(c *call) (err error) {
	var reasons []wire.SafeModeReason
	switch action := c.operands[0]; action {
	case "get":
		var status wire.ClusterStatus
		status, err = c.DFS.Status(c.Ctx)
		reasons = status.SafeMode
	case "enter":
		reasons, err = c.DFS.EnterSafeMode(c.Ctx)
	case "leave", "forceExit":
		reasons, err = safemode.Leave(&c.Job)
	case "wait":
		err = safemode.Await(&c.Job)
	default:
		return shell.Usagef("%q is not enter, leave, get, wait or forceExit", action)
	}
	if err == nil || len(reasons) > 0 {
		c.saySafeMode(reasons)
	}
	return err
}

func saveNamespace(c *call) error {
	_, err := c.DFS.Checkpoint(c.Ctx)
	return c.sayUnless(err, "Save namespace successful")
}

func rollEdits(c *call) error {
	first, err := c.DFS.RollEdits(c.Ctx)
	return c.sayUnless(err, "Successfully rolled edit logs.\nNew segment starts at txid %d", first)
}

func fetchImage(c *call) error {
	if c.operands[0] == "" {
		return batch.ErrEmptyPath
	}
	c.Quiet = true // HDFS's shows no progress
	// Without the slash, a missing directory would be taken for a file's name.
	_, _, err := metadata.BackUpToFile(&c.Job, c.operands[0]+"/", false)
	return err
}

func refreshNodes(c *call) error {
	conf, err := c.Settings()
	if err != nil {
		return err
	}
	if conf.ExcludeFile == "" {
		return shell.Usagef("no exclude file is named; set exclude_file, or give -D dfs.hosts.exclude=FILE")
	}
	plan, err := exclude.Plan(&c.Job, conf.ExcludeFile)
	if err == nil {
		_, err = c.DFS.Refresh(c.Ctx, plan)
	}
	return c.sayUnless(err, "Refresh nodes successful")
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
	for page, err := range c.DFS.LeasePages(c.Ctx) {
		if err != nil {
			return err
		}
		for _, lease := range page {
			if strings.HasPrefix(lease.Path, under) { // as in HDFS, any prefix will do
				rows = append(rows, []any{cmp.Or(lease.Host, "-"), lease.User, lease.Path})
			}
		}
	}
	c.say(row, "Client Host", "Client Name", "Open File Path")
	for _, cells := range rows {
		c.say(row, cells...)
	}
	return nil
}

func setBalancerBandwidth(c *call) error {
	perSecond, err := text.ParseRate(c.operands[0])
	switch {
	case err != nil:
		return shell.Usage(err)
	case perSecond == 0:
		return unsupported("0", "HDFS would ignore it, and here it would lift the limit; see `dfsctl config set`")
	}
	return c.sayUnless(balancing.SetBandwidth(&c.Job, &perSecond), "Balancer bandwidth is set to %d", perSecond)
}
