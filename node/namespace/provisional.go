package namespace

import "dfsctl/wire"

// A provisional file has its name from the start, as a stream has, and vanishes unless it is closed, as an upload does.

func (ns *Namespace) isProvisional(file *entry) bool {
	return file.open && ns.leases[file.id].Provisional
}

// takeOver lets one gateway write the file that another has begun.
func (t *txn) takeOver(r *wire.AppendRequest) error {
	p, err := t.findEntry(t.user, r.Path) // the file's mode may forbid writing, as its creator's need not
	if err := p.meets(r.If, r.Path, err); err != nil {
		return err
	}
	file := &p.target
	if !t.isProvisional(file) || file.size > 0 {
		return wire.Changed.Errorf("it was written meanwhile, so nothing was done").At(r.Path)
	}
	if holder := t.sessions[t.leases[file.id].Session]; holder.ID == t.session.ID || holder.User != t.user.Name {
		return t.requireClosed(file, r.Path)
	}
	t.endLease(&file.inode)
	t.grantLease(&file.inode)
	t.leases[file.id].Provisional = true
	t.attach(file.parent, file.name, file.inode)
	t.File = t.openFile(&file.inode)
	return nil
}

// dropProvisional removes the file whose lease has ended. One that was deleted with its directory goes with that.
func (t *txn) dropProvisional(lease *Lease) {
	if path, trashed := t.pathOf(lease.Parent, lease.Name); path == "" || trashed {
		return
	}
	if p, err := t.findEntry(&wire.Identity{Role: wire.RoleAdmin}, wire.PathIn(lease.Parent, lease.Name)); err == nil {
		t.discard(&p, 0, true)
	}
}
