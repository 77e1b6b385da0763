package shell

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"dfsctl/cli/internal/settings"
)

// clustersDir holds, beside the file of settings, a file NAME.toml for each other cluster.
const clustersDir = "clusters"

// ClusterOf returns the world whose settings and client are those of the cluster that arg lies in.
// That is e itself, unless arg is a URL of another cluster; then the caller closes the client.
func (e *Env) ClusterOf(arg string) (*Env, error) {
	_, refusal := e.StripURL(arg)
	scheme, rest, _ := strings.Cut(arg, "://")
	if refusal == nil || !strings.EqualFold(scheme, "dfs") && !strings.EqualFold(scheme, "hdfs") {
		return e, refusal
	}
	name, _, _ := strings.Cut(rest, "/")
	own, err := e.SettingsFile()
	if err != nil {
		return nil, err
	}
	file := filepath.Join(filepath.Dir(cmp.Or(own, settings.UserFile(e.Getenv))), clustersDir, name+".toml")
	if _, err := os.Lstat(file); err != nil || !fs.ValidPath(name) {
		return nil, Usagef("`%s': no cluster is known as %s; to name one so, make %s a link to its client.toml", arg, name, file)
	}
	other := New(Process{Stdout: e.Stdout, Stderr: e.Stderr, LookupEnv: e.lookupEnv})
	other.ConfigFile, other.Quiet, other.Timeout, other.Name = file, e.Quiet, e.Timeout, cmp.Or(e.Name, e.command)
	other.commandLine = e.commandLine
	conf, err := other.Settings("namenodes")
	if err != nil {
		return nil, err
	}
	conf.Cluster = name
	return other, nil
}
