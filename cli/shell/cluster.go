package shell

import (
	"cmp"
	"sync"
	"sync/atomic"

	"dfsctl/cli/internal/settings"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// cluster is what a command learns of its cluster, each part at its first use.
type cluster struct {
	conf        func() (*settings.Settings, error)
	credentials func() (*wire.Credentials, error)
	client      func() (*client.Client, error)
	opened      atomic.Pointer[client.Client]
}

func (c *cluster) init(e *Env) {
	c.conf = sync.OnceValues(func() (*settings.Settings, error) {
		file, err := e.SettingsFile()
		if err != nil {
			return nil, err
		}
		conf, err := settings.Load(file, e.Assignments)
		return conf, Usage(err)
	})
	c.credentials = sync.OnceValues(func() (*wire.Credentials, error) {
		conf, err := e.Settings("credentials")
		if err != nil {
			return nil, err
		}
		credentials, err := wire.LoadCredentials(conf.Credentials)
		return credentials, Usage(err)
	})
	c.client = sync.OnceValues(func() (*client.Client, error) {
		opened, err := e.NewClient(func(*client.Config) {})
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

// NewClient returns another client, with settings that adjust has changed. The caller closes it.
func (e *Env) NewClient(adjust func(*client.Config)) (*client.Client, error) {
	conf, err := e.Settings("namenodes")
	if err != nil {
		return nil, err
	}
	credentials, err := e.Credentials()
	if err != nil {
		return nil, err
	}
	options := client.Config{
		NameNodes:      conf.NameNodes,
		Credentials:    credentials,
		Timeout:        e.Timeout,
		NoShortCircuit: !conf.ShortCircuit,
		Command:        e.commandLine,
		Notice:         func(reason error) { e.Warnf("%v", reason) },
	}
	if conf.IsSet("replication") {
		options.Replication = conf.Policy.Replication
	}
	if conf.IsSet("block_size") {
		options.BlockSize = conf.Policy.BlockSize
	}
	if conf.IsSet("umask") {
		options.Umask = cmp.Or(conf.Policy.Umask, wire.DefaultUmask)
	}
	for _, key := range conf.Assigned() {
		if key.Scope == settings.Policy {
			e.Warnf("--set has no effect on %s, which is cluster policy; see `dfsctl config set`", key.Name)
		}
	}
	adjust(&options)
	opened, err := client.New(options)
	return opened, Usage(err)
}

// Settings returns the configuration, which must give a value to each of the required keys.
func (e *Env) Settings(required ...string) (*settings.Settings, error) {
	conf, err := e.cluster.conf()
	if err != nil {
		return nil, err
	}
	return conf, Usage(conf.Require(required...))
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
