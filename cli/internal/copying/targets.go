package copying

import (
	"os"
	"slices"
	"strings"
	"sync"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/transfer"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// Keep says which of a source's attributes its copy gets. Every copy is written to a target that
// this file makes, so whether it keeps modes and owners is decided here alone.
type Keep int

// The choices of what to keep.
const (
	// KeepNothing gives a copy the attributes of any new file, less the rights that its source denies.
	KeepNothing Keep = iota
	// KeepModes keeps modes, ACLs, attributes and times and, between clusters, replication and block size.
	KeepModes
	// KeepOwnersInCluster is KeepModes, and between cluster paths an administrator keeps owners and groups too.
	KeepOwnersInCluster
	// KeepPermitted keeps owners and groups too, if the user may set them.
	KeepPermitted
	// KeepOwners keeps owners and groups too, and fails if the user may not set them.
	KeepOwners
)

// Preserving returns what a copy keeps with or without -p.
func Preserving(preserve bool) Keep {
	if preserve {
		return KeepPermitted
	}
	return KeepNothing
}

// route says where a copy goes.
type route struct {
	// betweenClusters means that both sides are cluster paths, whose users and groups are of one kind.
	betweenClusters bool
	// privileged says whether the user may set any owner at the target, as only who may.
	privileged bool
	who        string
}

// rules returns what a copy keeps on a route. The caller adds which names the user may give.
func (o Options) rules(r route) (transfer.Rules, error) {
	k := o.Keep
	if k == KeepOwners && !r.privileged {
		return transfer.Rules{}, wire.Denied.Errorf("--owners needs %s", r.who)
	}
	return transfer.Rules{
		Preserve: k != KeepNothing,
		// To or from a local disk the group can seldom be kept, and -p asks for the mode all the same.
		Limit:        !o.Unlimited && (k != KeepPermitted || r.betweenClusters),
		Owners:       r.privileged && (k >= KeepPermitted || k == KeepOwnersInCluster && r.betweenClusters),
		SharedOwners: k == KeepOwners,
	}, nil
}

// ClusterTarget returns the target in j's cluster, for a source in a cluster or on the local disk. It changes nothing yet.
func (o Options) ClusterTarget(j *batch.Job, fromCluster bool) (*transfer.ClusterTarget, error) {
	credentials, err := j.Cluster.Credentials()
	if err != nil {
		return nil, err
	}
	if len(o.Prefer) > 0 {
		if _, err := j.DFS.NodesNamed(j.Ctx, o.Prefer...); err != nil {
			return nil, err
		}
	}
	target := &transfer.ClusterTarget{Client: j.DFS, Options: o.createOptions()}
	target.Options.Overwrite, target.Options.SkipTrash, target.Options.Prefer = o.Overwrite, o.SkipTrash, o.Prefer
	user := credentials.Identity
	admin := user.Role == wire.RoleAdmin
	if target.Rules, err = o.rules(route{fromCluster, admin, "an administrator of the target's cluster"}); err != nil {
		return nil, err
	}
	if target.Level, err = j.DFS.Level(j.Ctx); err != nil {
		return nil, err
	}
	target.Admin = admin
	target.Umask = sync.OnceValues(func() (wire.Umask, error) { return j.DFS.Umask(j.Ctx) })
	target.Rules.OnlyModes, target.Rules.Self = target.Level == wire.Level1, user.Name
	if tellLosses(j, &target.Rules); !fromCluster {
		target.Rules.LocalSelf = transfer.LocalUser()
	}
	target.Rules.MayGiveOwner = func(name string) bool { return admin || name == user.Name }
	groups := sync.OnceValues(func() ([]string, error) { return j.DFS.Groups(j.Ctx) })
	target.Rules.MayGiveGroup = func(name string) bool {
		refused := target.Level < wire.Level2 && !target.Rules.Owners && strings.Contains(name, " ") // by the NameNode
		if admin && !refused {
			return true
		}
		own, err := groups()
		return err != nil || slices.Contains(own, name) // if in doubt, the NameNode judges
	}
	if o.Keep == KeepPermitted {
		target.Claimant = user.Name
	}
	return target, nil
}

// tellLosses has j name each source whose copy lacks something. Only what the target should have held is a failure.
func tellLosses(j *batch.Job, rules *transfer.Rules) {
	rules.Withheld = func(source string, why error) { j.Warnf("`%s': %v", source, why) }
	rules.Unkept = func(source string, why error) { j.OK(source, why) }
}

// Selection returns what to list of a source, for a target in the cluster of to or, for nil, on this machine.
func (o Options) Selection(to *batch.Job) transfer.Selection {
	if to == nil {
		return transfer.Selection{Follow: o.FollowLinks}
	}
	return transfer.Selection{Follow: o.FollowLinks, Level: sync.OnceValue(func() wire.Level {
		level, err := to.DFS.Level(to.Ctx)
		if err != nil {
			return wire.NewestLevel // the copy will fail, and say why
		}
		return level
	})}
}

// ResolveTarget returns a path without links for a target that the user named, as a ClusterTarget needs.
// A link that leads nowhere is itself the target.
func ResolveTarget(j *batch.Job, path string, exists bool) (string, error) {
	ctx := j.Ctx
	if !exists {
		ctx = client.NoFollowLast(ctx)
	}
	return j.DFS.ResolveForChange(ctx, path)
}

// ClusterSource returns the source in j's cluster, which says once what it leaves out.
func ClusterSource(j *batch.Job) transfer.ClusterSource {
	var said sync.Map
	return transfer.ClusterSource{Client: j.DFS, Skipped: func(path string) {
		if _, again := said.LoadOrStore(path, true); !again {
			j.Warnf("`%s' is a tree that put --atomic has not published, and is left out", path)
		}
	}}
}

func (l Layout) createOptions() client.CreateOptions {
	return client.CreateOptions{Attributes: wire.Attributes{Replication: l.Replication}, BlockSize: l.BlockSize}
}

// LocalTarget returns the target in the local directory root. It changes nothing yet.
func (o Options) LocalTarget(j *batch.Job, root string) (*transfer.LocalTarget, error) {
	rules, err := o.rules(route{privileged: os.Geteuid() == 0, who: "root on this machine"})
	rules.MayGiveOwner, rules.MayGiveGroup = transfer.MayGiveLocalOwner, transfer.MayGiveLocalGroup
	rules.Self = transfer.LocalUser()
	tellLosses(j, &rules)
	return &transfer.LocalTarget{Root: root, Overwrite: o.Overwrite, Rules: rules}, err
}
