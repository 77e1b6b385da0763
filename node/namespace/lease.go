package namespace

import (
	"cmp"
	"slices"

	"dfsctl/node/table"
	"dfsctl/wire"
)

// Edits that end a lease without closing the file in the usual way.
var (
	Abandon = define("abandon", (*txn).abandon)
	// Recover takes a file from a writer whose lease has lapsed.
	Recover = define("recover", (*txn).recover)
)

// RecoverRequest names the holder too, so that it does nothing to a later writer.
type RecoverRequest struct {
	File    wire.FileID    `msgpack:"file"`
	Session wire.SessionID `msgpack:"session"`
}

// Lease is one session's right to write one file.
type Lease struct {
	File    wire.FileID    `msgpack:"file"`
	Session wire.SessionID `msgpack:"session"`
	Since   wire.Time      `msgpack:"since"`
	// Parent and Name follow the file through renames.
	Parent wire.FileID `msgpack:"parent"`
	Name   string      `msgpack:"name"`
	// Replication is the file's when the lease began.
	Replication int `msgpack:"replication"`
	// Stamps are the stamps at which the writer is writing blocks.
	Stamps []wire.Block `msgpack:"stamps,omitempty"`
	// Upload is the request that a nameless file fulfils when it is closed.
	Upload *wire.CreateRequest `msgpack:"upload,omitempty"`
	// UploadDir is the deepest directory of its path that existed when the upload began.
	UploadDir wire.FileID `msgpack:"upload_dir,omitempty"`
	// Anchor is what goes to the trash unless the writer closes the file.
	Anchor *Anchor `msgpack:"anchor,omitempty"`
	// Before is what the file goes back to unless the writer closes it.
	Before *FileEnd `msgpack:"before,omitempty" level:"2"`
	// Provisional removes the file unless the writer closes it.
	Provisional bool `msgpack:"provisional,omitempty" level:"2"`
}

// FileEnd is what an append changes.
type FileEnd struct {
	Size    int64     `msgpack:"size"`
	ModTime wire.Time `msgpack:"mtime"`
}

func (l *Lease) stamp(id wire.BlockID) (wire.Stamp, bool) {
	for _, b := range l.Stamps {
		if b.ID == id {
			return b.Stamp, true
		}
	}
	return 0, false
}

func (l *Lease) dropStamp(id wire.BlockID) {
	l.Stamps = slices.DeleteFunc(l.Stamps, func(b wire.Block) bool { return b.ID == id })
}

func (l *Lease) setStamp(id wire.BlockID, stamp wire.Stamp) {
	l.dropStamp(id)
	l.Stamps = append(l.Stamps, wire.Block{ID: id, Stamp: stamp})
}

// LeaseAt returns the lease on the file at path, if it has one and the user may write the file.
func (ns *Namespace) LeaseAt(user *wire.Identity, path string) (lease Lease, found bool) {
	p, err := ns.findFile(user, path, write)
	if err != nil || !p.target.open {
		return Lease{}, false
	}
	return *ns.leases[p.target.id], true
}

// OpenPath returns the path of a file that is open for writing, or "" if there is no such file. It checks no permission.
func (ns *Namespace) OpenPath(user *wire.Identity, file wire.FileID) string {
	lease := ns.leases[file]
	if lease == nil || lease.Upload != nil {
		return ""
	}
	path, _ := ns.RealPath(user, wire.PathIn(lease.Parent, lease.Name))
	return path
}

// CheckHeld returns a LeaseLost error unless the session holds the file.
func (ns *Namespace) CheckHeld(session wire.SessionID, file wire.FileID) error {
	_, _, err := ns.held(session, file)
	return err
}

func (ns *Namespace) held(session wire.SessionID, id wire.FileID) (*Lease, entry, error) {
	lease := ns.leases[id]
	if lease == nil || lease.Session != session {
		return nil, entry{}, wire.LeaseLost.Errorf("the file was deleted, or closed because this writer's lease lapsed")
	}
	if path, trashed := ns.pathOf(lease.Parent, lease.Name); lease.Upload == nil && (path == "" || trashed) {
		return nil, entry{}, wire.LeaseLost.Errorf("a directory above the file was deleted")
	}
	file, _ := ns.child(lease.Parent, lease.Name)
	return lease, file, nil
}

func (t *txn) requireClosed(file *entry, path string) error {
	if !file.open {
		return nil
	}
	return wire.Busy.Errorf("it is open for writing by %s", t.sessions[t.leases[file.id].Session].User).At(path)
}

// grantLease opens a file. The caller attaches it.
func (t *txn) grantLease(file *inode) {
	file.open = true
	t.addLease(&Lease{File: file.id, Session: t.session.ID, Since: t.now, Replication: file.replication})
}

func (ns *Namespace) addLease(lease *Lease) {
	ns.leases[lease.File] = lease
	ns.leased.Put(numberKey(lease.File), nil)
	ns.sessions[lease.Session].files.Put(numberKey(lease.File), nil)
}

// endLease closes a file, if it is open, at its committed length. The caller stores it.
func (t *txn) endLease(file *inode) {
	if !file.open {
		return
	}
	file.open = false
	t.sessions[t.leases[file.id].Session].files.Delete(numberKey(file.id))
	t.leased.Delete(numberKey(file.id))
	delete(t.leases, file.id)
	t.closeLastBlock(file)
}

// closeLastBlock leaves a sealed file's block alone, which another file's writer may be extending.
func (t *txn) closeLastBlock(file *inode) {
	if !file.sealed {
		t.updateBlock(file.last.block, func(b *BlockInfo) { b.Open = false })
	}
}

func (t *txn) abandon(r *wire.AbandonRequest) error {
	return t.recover(&RecoverRequest{File: r.File, Session: t.session.ID})
}

func (t *txn) recover(r *RecoverRequest) error {
	lease := t.leases[r.File]
	if lease == nil || lease.Session != r.Session {
		return nil
	}
	file, _ := t.child(lease.Parent, lease.Name)
	t.endLease(&file.inode)
	if lease.Upload != nil {
		t.erase(&file)
		t.destroy(file.inode)
	} else {
		if before := lease.Before; before != nil && before.Size < file.size {
			t.shorten(&file, before.Size)
			file.mtime = before.ModTime
		}
		t.store(file)
	}
	if lease.Provisional {
		t.dropProvisional(lease)
	}
	if lease.Anchor != nil {
		t.dropAnchored(lease.Anchor)
	}
	return nil
}

// recoverSome ends up to limit of a session's leases, and returns how many.
func (t *txn) recoverSome(s *session, limit int) int {
	var files []wire.FileID
	for key := range s.files.From(nil) {
		if len(files) == limit {
			break
		}
		id, _ := table.CutNumber[wire.FileID](key)
		files = append(files, id)
	}
	for _, id := range files {
		_ = t.recover(&RecoverRequest{File: id, Session: s.ID}) // it never refuses
	}
	return len(files)
}

// unlisted stands for a path that the user may not list.
const unlisted = "(a place that you cannot list)"

// Leases returns a page of the open files that the user may see, without what only the active NameNode knows of their writers.
func (ns *Namespace) Leases(user *wire.Identity, after wire.FileID) (reply wire.ListLeasesReply) {
	const stepsPerPage = 1 << 13 // leases and their levels, since the caller holds the lock
	size, steps := 0, 0
	for key := range ns.leased.From(append(numberKey(after), 0)) {
		if steps++; steps > stepsPerPage {
			reply.Next = after
			break
		}
		after, _ = table.CutNumber[wire.FileID](key)
		lease := ns.leases[after]
		holder := ns.sessions[lease.Session].User
		if holder != user.Name && !isAdmin(user) {
			continue
		}
		for range ns.lineage(cmp.Or(lease.UploadDir, lease.Parent)) {
			steps++
		}
		file, _ := ns.child(lease.Parent, lease.Name)
		status := wire.LeaseStatus{Size: file.size, User: holder, Session: lease.Session, Since: lease.Since, Upload: lease.Upload != nil}
		if status.Upload {
			status.Path = lease.Upload.Path
		} else if status.Path, _ = ns.pathOf(lease.Parent, lease.Name); status.Path == "" {
			continue
		} else if _, visible := ns.ListablePath(user, lease.Parent); !visible && !isAdmin(user) {
			status.Path = unlisted // it may have been moved there since it was opened
		}
		if p, _ := ns.resolve(user, status.Path); p.path != "" { // it may start at an ID
			status.Path = p.path
		}
		reply.Leases = append(reply.Leases, status)
		if size += len(status.Path); pageFull(len(reply.Leases), size) {
			reply.Next = lease.File
			break
		}
	}
	return reply
}
