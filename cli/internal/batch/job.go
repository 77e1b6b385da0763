// Package batch is what the commands that take many paths share. It turns arguments into files and
// directories, walks trees, overlaps calls, and reports a failure at one path so that the next is still tried.
package batch

import (
	"cmp"
	"context"
	"sync/atomic"

	"dfsctl/cli/shell"
	"dfsctl/wire/client"
)

// Job is one run of a command that takes paths. Its Ctx also ends when the cluster is found unavailable.
//
// A function that takes a Job reports a failure at one path to it, and goes on. It returns an error
// only for what ends the whole command.
type Job struct {
	shell.Job
	// Cluster has the settings and credentials of the cluster that DFS talks to.
	Cluster *shell.Env
	// NoGlob takes every path literally.
	NoGlob bool
	// StrictGlobs reads globs with glob.CompileStrict, as a command that changes what they match must.
	// Its wildcards also follow no symbolic link.
	StrictGlobs bool
	// KeepLinks makes an argument that ends in a symbolic link stand for the link, and not for what that leads to.
	KeepLinks bool

	home string
	stop context.CancelFunc
	// failures counts what has been reported.
	failures *atomic.Int64
	// others are the clients that were opened for clusters other than the configured one.
	others *[]*client.Client
}

// Run calls work with a job in the configured cluster.
func Run(command *shell.Job, work func(*Job) error) error {
	j := &Job{Job: *command, failures: new(atomic.Int64), others: new([]*client.Client)}
	if err := j.connect(command.Env); err != nil {
		return err
	}
	j.Ctx, j.stop = context.WithCancel(command.Ctx)
	defer j.end()
	return work(j)
}

func (j *Job) connect(cluster *shell.Env) (err error) {
	j.Cluster = cluster
	if j.DFS, err = cluster.Client(); err == nil {
		j.home, err = cluster.Home()
	}
	return err
}

// In returns the job as it goes on in the cluster that the path text lies in.
func (j *Job) In(text string) (*Job, error) {
	cluster, err := j.ClusterOf(text)
	if err != nil || cluster == j.Cluster {
		return j, err
	}
	other := *j
	if err := other.connect(cluster); err != nil {
		return nil, err
	}
	*j.others = append(*j.others, other.DFS)
	return &other, nil
}

// InOne is In for paths that must all lie in one cluster.
func (j *Job) InOne(texts []string) (*Job, error) {
	first, err := j.In(texts[0])
	if err != nil {
		return nil, err
	}
	for _, text := range texts[1:] {
		cluster, err := j.ClusterOf(text)
		if err != nil {
			return nil, err
		}
		if cluster.ConfigFile != first.Cluster.ConfigFile {
			return nil, shell.Usagef("`%s' is not in the same cluster as %s; copy from one at a time", text, texts[0])
		}
	}
	return first, nil
}

// SameCluster asks the clusters, because one may go by two names.
func SameCluster(a, b *Job) (bool, error) {
	if a.DFS == b.DFS {
		return true, nil
	}
	first, err := a.DFS.Status(a.Ctx)
	second, secondErr := b.DFS.Status(b.Ctx)
	return first.Cluster == second.Cluster, cmp.Or(err, secondErr)
}

// end frees what the job holds.
func (j *Job) end() {
	j.stop()
	for _, other := range *j.others {
		other.Close()
	}
}

// Stopped reports whether the job was interrupted, or met an outage.
func (j *Job) Stopped() bool { return j.Ctx.Err() != nil }
