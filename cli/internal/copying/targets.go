package copying

import (
	"os"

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
	// KeepNothing gives a copy the attributes of any new file.
	KeepNothing Keep = iota
	// KeepModes keeps modes and times and, between clusters, replication and block size.
	KeepModes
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

// owners says whether owners are kept, for a user who is or is not the privileged one that who describes.
func (k Keep) owners(privileged bool, who string) (bool, error) {
	if k == KeepOwners && !privileged {
		return false, wire.Denied.Errorf("--owners needs %s", who)
	}
	return privileged && (k == KeepPermitted || k == KeepOwners), nil
}

// ClusterTarget returns the target in j's cluster. It changes nothing yet.
func (o Options) ClusterTarget(j *batch.Job) (transfer.ClusterTarget, error) {
	credentials, err := j.Cluster.Credentials()
	if err != nil {
		return transfer.ClusterTarget{}, err
	}
	if len(o.Prefer) > 0 {
		if _, err := j.DFS.NodesNamed(j.Ctx, o.Prefer...); err != nil {
			return transfer.ClusterTarget{}, err
		}
	}
	create := o.createOptions()
	create.Overwrite, create.SkipTrash, create.Prefer = o.Overwrite, o.SkipTrash, o.Prefer
	owners, err := o.Keep.owners(credentials.Identity.Role == wire.RoleAdmin, "an administrator of the target's cluster")
	return transfer.ClusterTarget{Client: j.DFS, Options: create, Preserve: o.Keep != KeepNothing, Owners: owners}, err
}

func (l Layout) createOptions() client.CreateOptions {
	return client.CreateOptions{Attributes: wire.Attributes{Replication: l.Replication}, BlockSize: l.BlockSize}
}

// LocalTarget returns the target in the local directory root. It changes nothing yet.
func (o Options) LocalTarget(root string) (*transfer.LocalTarget, error) {
	owners, err := o.Keep.owners(os.Geteuid() == 0, "root on this machine")
	return &transfer.LocalTarget{Root: root, Overwrite: o.Overwrite, Preserve: o.Keep != KeepNothing, Owners: owners}, err
}
