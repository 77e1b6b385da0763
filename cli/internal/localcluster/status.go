package localcluster

import (
	"os"

	"dfsctl/cli/internal/pidfile"
	"dfsctl/cli/internal/settings"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

// NodeStatus describes a node, and is what --json shows of it.
type NodeStatus struct {
	Name    string    `json:"name"`
	Role    wire.Role `json:"role"`
	Running bool      `json:"running"`
	PID     int       `json:"pid"`
	Dir     string    `json:"dir"`
	Address string    `json:"address"`
	HTTP    string    `json:"http"`
	URL     string    `json:"url,omitempty"` // a gateway's
	HDFSURL string    `json:"hdfs_url,omitempty"`
	Config  string    `json:"config"`
	Log     string    `json:"log"`
}

// Status describes every node. It warns of one whose settings cannot be read.
func (c *Cluster) Status(env *shell.Env) (nodes []NodeStatus, err error) {
	for _, n := range c.all() {
		pid, err := pidfile.Holder(n.pidFile())
		if err != nil {
			return nil, err
		}
		status := NodeStatus{Name: n.name, Role: n.role, Running: pid != 0, PID: pid, Config: n.file(), Log: n.logFile()}
		if conf, err := n.conf(); err != nil {
			env.Warnf("%v", err)
		} else {
			status.Dir, status.Address, status.HTTP = append(conf.Volumes, conf.Dir)[0], conf.Listen, "http://"+conf.HTTP
			if n.role == wire.RoleGateway {
				status.Dir, status.URL = n.dir, "http://"+conf.Listen
			}
			if n.role == wire.RoleGateway && conf.HDFSListen != settings.Off {
				status.HDFSURL = "hdfs://" + conf.HDFSListen
			}
		}
		nodes = append(nodes, status)
	}
	return nodes, nil
}

// IsConfigured reports whether the user's commands reach this cluster.
func (c *Cluster) IsConfigured(env *shell.Env) bool {
	file := settings.Find(env.Getenv)
	return file == c.ClientFile() || c.isLinkedFrom(file)
}

// DirFlag is what `dfsctl local` needs after it to find the cluster in dir: nothing for the default one.
func DirFlag(env *shell.Env, dir string) string {
	if SameFile(dir, settings.LocalClusterDir(env.Getenv)) {
		return ""
	}
	return " --dir " + text.Quote(dir)
}

// SameFile reports whether both paths exist, and lead to one file.
func SameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}
