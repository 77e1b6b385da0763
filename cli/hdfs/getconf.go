package hdfs

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"dfsctl/cli/internal/settings"
)

var getconf = &tool{
	name: "getconf", short: "Print settings by their names in HDFS",
	verbs: []verb{
		{name: "-namenodes", run: listNameNodes(hostOf, " ")},
		{name: "-nnRpcAddresses", run: listNameNodes(func(address string) string { return address }, "\n")},
		{name: "-excludeFile", run: func(c *call) error { return c.sayProperty("dfs.hosts.exclude") }},
		{name: "-confKey", synopsis: "KEY", run: func(c *call) error { return c.sayProperty(c.operands[0]) }},
	},
	refused: reasons{
		"-secondaryNameNodes": "use `dfsctl ha status`", "-backupNodes": "use `dfsctl ha status`", "-journalNodes": "use `dfsctl ha status`",
		"-includeFile": "a DataNode's certificate is what admits it",
	},
}

func listNameNodes(spell func(address string) string, separator string) func(*call) error {
	return func(c *call) error {
		settings, err := c.Settings("namenodes")
		if err != nil {
			return err
		}
		var words []string
		for _, address := range settings.NameNodes {
			words = append(words, c.Text(spell(address)))
		}
		c.Printf("%s\n", strings.Join(words, separator))
		return nil
	}
}

func (c *call) sayProperty(key string) error {
	value, err := c.property(key)
	switch {
	case err != nil:
		return err
	case value == "":
		return fmt.Errorf("Configuration %s is missing.", key) //nolint:staticcheck // HDFS's words
	}
	c.say("%s", value)
	return nil
}

// property returns "" for a key that is known, and not set.
func (c *call) property(key string) (string, error) {
	settings, err := c.Settings("namenodes")
	if err != nil {
		return "", err
	}
	switch key {
	case "fs.defaultFS", "fs.default.name":
		return "hdfs://" + cmp.Or(settings.Cluster, settings.NameNodes[0]), nil
	case "dfs.nameservices":
		return settings.Cluster, nil
	case "dfs.hosts.exclude":
		return settings.ExcludeFile, nil
	case "dfs.ha.namenodes." + settings.Cluster:
		group, err := c.nameNodes()
		return strings.Join(namesOf(group), ","), err
	case "dfs.replication", "dfs.blocksize", "fs.trash.interval", umaskProperty:
		return c.policyProperty(key, settings)
	}
	if name, ok := strings.CutPrefix(key, "dfs.namenode.rpc-address."+settings.Cluster+"."); ok {
		member, err := c.nameNode(name)
		return member.Address, err
	}
	return "", unsupported(key, "`dfsctl config` lists the settings")
}

func (c *call) policyProperty(key string, own *settings.Settings) (string, error) {
	cluster, err := c.Client()
	if err != nil {
		return "", err
	}
	policy, _, err := cluster.Policy(c.Ctx)
	if own.IsSet(settingOf[key]) {
		policy = own.Policy
	}
	if key == umaskProperty {
		return policy.Umask.String(), err
	}
	return strconv.FormatInt(map[string]int64{
		"dfs.replication": int64(policy.Replication), "dfs.blocksize": policy.BlockSize, "fs.trash.interval": int64(policy.TrashPeriod / time.Minute),
	}[key], 10), err
}
