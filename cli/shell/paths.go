package shell

import (
	"cmp"
	"net"
	"net/url"
	"path"
	"strings"

	"dfsctl/cli/internal/settings"
)

// StripURL returns the path in a dfs:// or hdfs:// URL, and any other argument as it is.
// A URL of another cluster, or with another scheme, is bad usage.
func (e *Env) StripURL(arg string) (string, error) {
	scheme, rest, found := strings.Cut(arg, "://")
	if parsed, err := url.Parse(scheme + ":"); !found || err != nil || parsed.Scheme != strings.ToLower(scheme) {
		return arg, nil
	}
	if !strings.EqualFold(scheme, "dfs") && !strings.EqualFold(scheme, "hdfs") {
		return "", Usagef("`%s': only dfs:// and hdfs:// URLs name files in a cluster", arg)
	}
	conf, err := e.Settings("namenodes")
	if err != nil {
		return "", err
	}
	authority, inside, _ := strings.Cut(rest, "/")
	if !namesCluster(authority, conf) {
		known := cmp.Or(conf.Cluster, conf.NameNodes[0])
		return "", Usagef("`%s': the configured cluster is %s, not %s; choose another with --config FILE", arg, known, authority)
	}
	return "/" + inside, nil
}

func namesCluster(authority string, conf *settings.Settings) bool {
	if authority == "" || strings.EqualFold(authority, conf.Cluster) {
		return true
	}
	withPort := net.JoinHostPort(strings.Trim(authority, "[]"), settings.NameNodePort)
	for _, address := range conf.NameNodes {
		if strings.EqualFold(authority, address) || strings.EqualFold(withPort, address) {
			return true
		}
	}
	return false
}

// Home returns the directory at which the user's relative paths start.
func (e *Env) Home() (string, error) {
	user, err := e.User()
	return path.Join("/user", user), err
}

// Path returns the absolute path that an argument names, taken literally.
func (e *Env) Path(arg string) (string, error) {
	typed, err := e.StripURL(arg)
	switch {
	case err != nil:
		return "", err
	case typed == "":
		return "", ErrEmpty("a path")
	case path.IsAbs(typed):
		return path.Clean(typed), nil
	}
	home, err := e.Home()
	return path.Join(home, typed), err
}
