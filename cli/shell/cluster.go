package shell

import (
	"cmp"
	"net"
	"net/url"
	"path"
	"strings"
	"sync"
	"sync/atomic"

	"dfsctl/cli/config"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// cluster is what a command learns of its cluster, each part at its first use.
type cluster struct {
	settings    func() (*config.Settings, error)
	credentials func() (*wire.Credentials, error)
	client      func() (*client.Client, error)
	opened      atomic.Pointer[client.Client]
}

func (c *cluster) init(e *Env) {
	c.settings = sync.OnceValues(func() (*config.Settings, error) {
		settings, err := config.Load(cmp.Or(e.ConfigFile, config.Find(e.Getenv)), e.Assignments)
		return settings, Usage(err)
	})
	c.credentials = sync.OnceValues(func() (*wire.Credentials, error) {
		settings, err := e.Settings("credentials")
		if err != nil {
			return nil, err
		}
		credentials, err := wire.LoadCredentials(settings.Credentials)
		return credentials, Usage(err)
	})
	c.client = sync.OnceValues(func() (*client.Client, error) {
		opened, err := e.newClient()
		c.opened.Store(opened)
		return opened, err
	})
}

func (c *cluster) close() {
	if opened := c.opened.Load(); opened != nil {
		opened.Close()
	}
}

// Client returns the client of the configured cluster. It is closed when the command ends.
func (e *Env) Client() (*client.Client, error) { return e.cluster.client() }

func (e *Env) newClient() (*client.Client, error) {
	settings, err := e.Settings("namenodes")
	if err != nil {
		return nil, err
	}
	credentials, err := e.Credentials()
	if err != nil {
		return nil, err
	}
	options := client.Config{
		NameNodes:      settings.NameNodes,
		Credentials:    credentials,
		Timeout:        e.Timeout,
		NoShortCircuit: !settings.ShortCircuit,
		Notice:         func(reason error) { e.Warnf("%v", reason) },
	}
	if settings.IsSet("replication") {
		options.Replication = settings.Policy.Replication
	}
	if settings.IsSet("block_size") {
		options.BlockSize = settings.Policy.BlockSize
	}
	for _, key := range settings.Assigned() {
		if key.Scope == config.Policy {
			e.Warnf("--set has no effect on %s, which is cluster policy; see `dfsctl config set`", key.Name)
		}
	}
	opened, err := client.New(options)
	return opened, Usage(err)
}

// Settings returns the configuration, which must give a value to each of the required keys.
func (e *Env) Settings(required ...string) (*config.Settings, error) {
	settings, err := e.cluster.settings()
	if err != nil {
		return nil, err
	}
	return settings, Usage(settings.Require(required...))
}

// Credentials returns the configured certificate and key.
func (e *Env) Credentials() (*wire.Credentials, error) { return e.cluster.credentials() }

// User returns the name by which the cluster knows the user.
func (e *Env) User() (string, error) {
	credentials, err := e.Credentials()
	if err != nil {
		return "", err
	}
	return credentials.Identity.Name, nil
}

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
	settings, err := e.Settings("namenodes")
	if err != nil {
		return "", err
	}
	authority, inside, _ := strings.Cut(rest, "/")
	if !namesCluster(authority, settings) {
		known := cmp.Or(settings.Cluster, settings.NameNodes[0])
		return "", Usagef("`%s': the configured cluster is %s, not %s; choose another with --config FILE", arg, known, authority)
	}
	return "/" + inside, nil
}

func namesCluster(authority string, settings *config.Settings) bool {
	if authority == "" || strings.EqualFold(authority, settings.Cluster) {
		return true
	}
	withPort := net.JoinHostPort(strings.Trim(authority, "[]"), config.NameNodePort)
	for _, address := range settings.NameNodes {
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
		return "", Usagef("a path is empty; is a variable unset?")
	case path.IsAbs(typed):
		return path.Clean(typed), nil
	}
	home, err := e.Home()
	return path.Join(home, typed), err
}
