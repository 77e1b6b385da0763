package formats

import (
	"crypto/sha256"
	"slices"
	"time"

	"dfsctl/node/blockstore"
	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// tell makes every kind of edit, with its files under top. It returns the writer of a file that it leaves open.
func (a *author) tell(top string) *blockstore.Writer {
	a.tellOfHistory()
	a.tellOfNodes(wire.NodeName(top[1:]))
	a.tellOfTrust(top[1:])
	a.tellOfTrash(top)
	a.tellOfFiles(top)
	if a.ns.Level() > wire.Level1 {
		a.tellOfLevel2(top)
		a.tellOfGroups(top[1:])
		a.tellOfSpace(top + "/space")
		a.tellOfLinks(top + "/links")
		a.tellOfObjects(top + "/objects")
		a.tellOfACLs(top + "/team")
		a.tellOfRewrites(top + "/rewritten")
		a.tellOfCodings(top + "/cold")
	}
	return a.tellOfWriters(top)
}

func (a *author) tellOfLevel2(top string) {
	log(a, namespace.RaiseLevel, namespace.RaiseLevelRequest{Level: wire.Level2})
	log(a, namespace.SetPolicy, wire.SetPolicyRequest{Policy: wire.Policy{RetainTxns: 7}, Keys: []string{"retain_txns"}, Version: a.ns.Settings.Version})
	log(a, namespace.RevokeAgain, namespace.LostRevocations{Revoked: []wire.Revocation{{Name: "lost-" + top[1:], Through: wire.SerialAt(began.Std())}}, Tokens: []wire.TokenID{"none"}})
	log(a, namespace.NoteHolders, namespace.NoteHoldersRequest{Holders: []wire.NodeName{dataNodeName}, Dead: []wire.NodeName{"gone"}})
	log(a, namespace.DropTails, namespace.DropTailsRequest{Last: 1})
	a.put(top+"/long-packed", a.packed(wire.MaxSmallBlock+5000))
	name := top + "/shared/file"
	a.extend(name, a.put(name, a.packed(10)), 10)
	pin := log(a, namespace.Pin, wire.PinRequest{Path: name}).Pin
	a.extend(name, nil, 20)
	log(a, namespace.Unpin, wire.UnpinRequest{Pin: pin})
	log(a, namespace.CreateSnapshot, wire.SnapshotRequest{Path: top + "/shared", Name: "long"})
	log(a, namespace.Pin, wire.PinRequest{Path: name})
	dir, err := a.ns.Stat(&admin, top+"/shared")
	must(a.t, err)
	file, err := a.ns.Stat(&admin, name)
	must(a.t, err)
	log(a, namespace.Truncate, wire.TruncateRequest{Path: wire.PathIn(dir.ID, "file"), Length: 5, If: file.Unchanged()})
	a.extend(name, nil, 30)

	log(a, namespace.SetAttributes, wire.SetAttributesRequest{Path: name, Attributes: wire.Attributes{Mode: new(wire.Mode(0o600))}})
	log(a, namespace.RestoreFromSnapshot, wire.RestoreFromSnapshotRequest{Path: top + "/shared/.snapshot/long/file"})
	log(a, namespace.Create, wire.CreateRequest{Path: name, Overwrite: true, ExactMode: true, NoParents: true, Block: a.packed(40)})
	log(a, namespace.RestoreTrash, wire.RestoreTrashRequest{Path: name, ID: a.ns.NextTrash - 1, Swap: true})
	log(a, namespace.EmptyTrash, wire.EmptyTrashRequest{Items: []wire.TrashID{a.ns.NextTrash - 1}})
	appending := log(a, namespace.Append, wire.AppendRequest{Path: name, Atomic: true}).File.ID
	log(a, namespace.Commit, wire.CommitRequest{File: appending, Block: a.finished(50)})
	a.put("/user/"+admin.Name+"/.Trash/Current"+top, a.packed(54))
	log(a, namespace.SweepHomeTrash, namespace.SweepHomeTrashRequest{Before: 1 << 50})
	provisional := log(a, namespace.Create, wire.CreateRequest{Path: top + "/provisional", Kind: wire.CreateStream, Provisional: true}).File.ID
	log(a, namespace.Commit, wire.CommitRequest{File: provisional, Block: a.finished(55)})
	log(a, namespace.CloseStage, wire.CloseStageRequest{Stage: log(a, namespace.OpenStage, wire.OpenStageRequest{Path: top + "/closed"}).File.ID})
	stage := log(a, namespace.OpenStage, wire.OpenStageRequest{Path: top + "/staged"}).File.ID
	a.put(wire.PathIn(stage, wire.StagedTree+"/part"), a.packed(60))
}

// tellOfRewrites leaves replaced blocks that are still kept, and one process's items in the trash.
func (a *author) tellOfRewrites(name string) {
	a.put(name, a.packed(10))
	file, disposal := log(a, namespace.Append, wire.AppendRequest{Path: name}).File.ID, &wire.Disposal{Process: 7, Command: "editor"}
	piece := func(offset, length int64) wire.Piece {
		return wire.Piece{Offset: offset, StoredBlock: *a.packed(length)}
	}
	log(a, namespace.Rewrite, wire.RewriteRequest{File: file, Pieces: []wire.Piece{piece(0, 20), piece(20, 30), piece(50, 40)}, Trash: disposal})
	log(a, namespace.Rewrite, wire.RewriteRequest{
		File: file, Keep: 70, Pieces: []wire.Piece{piece(20, 30)}, Attributes: wire.Attributes{Mode: new(wire.Mode(0o400))}, Close: true,
	})
	log(a, namespace.SetAttributes, wire.SetAttributesRequest{Path: name, Attributes: wire.Attributes{ModTime: new(began)}, Force: true})
	a.put(name+"~", nil)
	a.put(name+".new", nil)
	log(a, namespace.Rename, wire.RenameRequest{From: name + ".new", To: name + "~", Overwrite: true, Force: true, Disposal: disposal})
	log(a, namespace.Delete, wire.DeleteRequest{Path: name + "~", Disposal: &wire.Disposal{Brief: true}})
}

func (a *author) tellOfGroups(group string) {
	log(a, namespace.ChangeGroup, wire.ChangeGroupRequest{Group: group, Users: []string{"ann", "bob", "eve"}, Action: wire.GroupAdd})
	log(a, namespace.ChangeGroup, wire.ChangeGroupRequest{Group: group, Users: []string{"bob"}, Action: wire.GroupRemove})
	log(a, namespace.ChangeGroup, wire.ChangeGroupRequest{Group: group, Users: []string{"eve"}, Action: wire.GroupForget})
	log(a, namespace.RevokeAgain, namespace.LostRevocations{Removals: wire.Memberships{{User: "lost", Group: group, Removed: true, Since: began}}})
}

func (a *author) tellOfObjects(dir string) {
	digests := &wire.Digests{MD5: make([]byte, 16), Kind: wire.ChecksumCRC32, Checksum: []byte{1, 2, 3, 4}}
	log(a, namespace.Mkdir, wire.MkdirRequest{Path: dir + "/marked", Mode: 0o755, Parents: true, Object: true})
	log(a, namespace.Create, wire.CreateRequest{Path: dir + "/implied/first", Object: true, Digests: digests, Block: a.packed(10)})
	log(a, namespace.CopyObject, wire.CopyObjectRequest{From: dir + "/implied/first", To: dir + "/copy"})
	log(a, namespace.Delete, wire.DeleteRequest{Path: dir + "/implied/first", Object: wire.FileObject, IfETag: digests.ETag()})
	begin := func(path string) (wire.FileID, []wire.PartID) {
		upload := log(a, namespace.BeginMultipart, wire.BeginMultipartRequest{Path: path, Xattrs: wire.Xattrs{{Name: "user.s3.content-type"}}}).File.ID
		part := log(a, namespace.Create, wire.CreateRequest{Path: path, Multipart: upload, Part: 3, Digests: digests, Block: a.packed(20)}).File.ID
		return upload, []wire.PartID{{Number: 3, ID: part}}
	}
	upload, parts := begin(dir + "/joined")
	log(a, namespace.CompleteMultipart, wire.CompleteMultipartRequest{Path: dir + "/joined", Multipart: upload, Parts: parts, Digests: digests})
	upload, _ = begin(dir + "/aborted")
	log(a, namespace.AbortMultipart, wire.AbortMultipartRequest{Path: dir + "/aborted", Multipart: upload})
	upload, _ = begin(dir + "/expired")
	log(a, namespace.ExpireMultiparts, namespace.ExpireMultipartsRequest{IDs: []wire.FileID{upload}, Before: 2 * began})
	begin(dir + "/unfinished")
}

func (a *author) tellOfLinks(dir string) {
	log(a, namespace.Symlink, wire.SymlinkRequest{Path: dir + "/current", Target: "../data", Parents: true})
	log(a, namespace.Symlink, wire.SymlinkRequest{Path: dir + "/replaced", Target: "/nowhere"})
	log(a, namespace.CreateSnapshot, wire.SnapshotRequest{Path: dir, Name: "before"})
	log(a, namespace.Symlink, wire.SymlinkRequest{Path: dir + "/current", Target: "not UTF-8: \xff", Overwrite: true})
	log(a, namespace.SetAttributes, wire.SetAttributesRequest{Path: dir + "/current", NoFollow: true, Attributes: wire.Attributes{Owner: "ann", ModTime: new(began)}})
	log(a, namespace.Create, wire.CreateRequest{Path: dir + "/replaced", Overwrite: true, NoFollow: true})
}

func (a *author) tellOfACLs(dir string) {
	entries, err := wire.ParseACL("u::rwx,g::r-x,o::---,g:dev:rwx,d:g:dev:rwx,d:u:eve:---")
	must(a.t, err)
	log(a, namespace.SetPolicy, wire.SetPolicyRequest{Policy: wire.Policy{Umask: "027"}, Keys: []string{"umask"}, Version: a.ns.Settings.Version})
	log(a, namespace.Mkdir, wire.MkdirRequest{Path: dir, Mode: wire.Setgid | 0o770, ACL: &entries, Xattrs: &wire.Xattrs{{Name: "trusted.empty"}}})
	log(a, namespace.Create, wire.CreateRequest{Path: dir + "/sub/program", Masked: true, Umask: "077", Attributes: wire.Attributes{Mode: new(wire.Setuid | 0o777)}})
	for _, name := range []string{"user.kept", "user.removed"} {
		log(a, namespace.SetXattr, wire.SetXattrRequest{Path: dir + "/sub/program", Xattr: wire.Xattr{Name: name, Value: []byte("\x00\xff")}, CreateOnly: true})
	}
	log(a, namespace.CreateSnapshot, wire.SnapshotRequest{Path: dir, Name: "before"})
	log(a, namespace.RemoveXattr, wire.RemoveXattrRequest{Path: dir + "/sub/program", Name: "user.removed"})
	log(a, namespace.EditACL, wire.EditACLRequest{Path: dir + "/sub/program", Action: wire.ACLRemove, Entries: wire.ACL{{Kind: wire.ACLGroup, Name: "dev"}}})
	a.put(dir+"/sub/deleted", nil)
	log(a, namespace.Delete, wire.DeleteRequest{Path: dir + "/sub/deleted"})
	log(a, namespace.SetPolicy, wire.SetPolicyRequest{Keys: []string{"umask"}, Version: a.ns.Settings.Version})
}

// tellOfSpace leaves a schedule with snapshots, and a quota under which a version has expired early and another may.
func (a *author) tellOfSpace(dir string) {
	a.put(dir+"/file", a.packed(100))
	log(a, namespace.SetGuard, wire.SetGuardRequest{Path: dir, Space: new(int64(300 * a.ns.Policy().Replication))})
	for range 4 {
		log(a, namespace.Create, wire.CreateRequest{Path: dir + "/file", Overwrite: true, Block: a.packed(100)})
	}
	log(a, namespace.SetStorage, wire.SetStorageRequest{Path: dir, Rule: wire.StorageRule{
		Storage: wire.Storage{Code: wire.ErasureCode{Data: 6, Parity: 3}, MaxCopies: 4, After: 1000 * time.Hour, Tier: "archive"},
		Fields:  wire.StorageCode | wire.StorageAfter | wire.StorageTier,
	}})
	log(a, namespace.SetSchedule, wire.SetScheduleRequest{Path: dir, Every: time.Hour, Keep: 10}) // a NameNode that opens the fixture takes more
	for _, s := range slices.Collect(a.ns.Schedules(0)) {
		for range 2 {
			a.wait(s.Every)
			log(a, namespace.RunSchedule, namespace.RunScheduleRequest{Dir: s.Dir, Revision: s.Revision, Take: true})
		}
	}
}

func (a *author) tellOfHistory() {
	log(a, namespace.Activate, wire.Empty{})
	log(a, namespace.Restored, wire.Empty{})
	a.openSession()
	log(a, namespace.NoteRollback, namespace.Rollback{Node: dataNodeName, Seen: wire.Mark{Floor: a.ns.Mark().Floor + 1}})
	log(a, namespace.SetSafeMode, wire.SetSafeModeRequest{On: true})
	log(a, namespace.SetSafeMode, wire.SetSafeModeRequest{Force: true})
	a.openSession()
	log(a, namespace.CloseSession, wire.SessionRequest{Session: a.call.Session})
	a.openSession()
	policy := *a.ns.Policy()
	policy.ScanPeriod += time.Hour
	log(a, namespace.SetPolicy, wire.SetPolicyRequest{Policy: policy, Version: a.ns.Settings.Version})
}

func (a *author) tellOfNodes(retired wire.NodeName) {
	for _, name := range []wire.NodeName{dataNodeName, retired, "forgotten"} {
		log(a, namespace.Enroll, wire.Node{Name: name, Address: string(name) + ".invalid:9866", Rack: "/rack1"})
	}
	log(a, namespace.ForgetNode, wire.NodeRequest{Node: "forgotten"})
	log(a, namespace.SetService, wire.SetServiceRequest{Nodes: []wire.NodeName{retired}, Service: wire.Decommissioning})
	log(a, namespace.AdvanceService, namespace.AdvanceServiceRequest{Node: retired, From: wire.ServiceOrder{Service: wire.Decommissioning}})
	log(a, namespace.StartBalancer, wire.StartBalancerRequest{Goal: wire.BalancerGoal{Threshold: 7.5, Exclude: []wire.NodeName{retired}}})
	log(a, namespace.NoteBalancing, namespace.BalancingNote{Run: a.ns.Balancer.ID, Moved: 1234})
	log(a, namespace.SteerBalancer, wire.SteerBalancerRequest{State: wire.BalancerStopped})
}

func (a *author) tellOfTrust(name string) {
	log(a, namespace.SetCap, wire.SetCapRequest{User: name, Calls: new(int64(100)), Bandwidth: new(int64(1 << 20))})
	log(a, namespace.RotateKeys, worthlessKey(a.ns.Settings.Keys.Newest().ID+1))
	log(a, namespace.Revoke, wire.RevokeRequest{Revocation: wire.Revocation{Name: name, Through: wire.SerialAt(a.now.Std())}})
	var authority wire.AuthorityID
	if a.ns.Level() > wire.Level1 {
		authority = "new"
		log(a, namespace.RetireAuthority, namespace.Retirement{Authority: wire.AuthorityID("old-" + name), Key: worthlessKey(0)})
	}
	var id wire.TokenID
	for _, user := range []string{"ann", "bob"} {
		digest := sha256.Sum256([]byte(name + user))
		id = wire.TokenDigest(digest[:]).ID()
		log(a, namespace.IssueToken, namespace.TokenOrder{IssuerSerial: wire.SerialAt(began.Std()), IssuerAuthority: authority, IssueTokenRequest: wire.IssueTokenRequest{
			TokenHolder: wire.TokenHolder{User: user, Groups: []string{"dev"}}, Digest: digest[:], Life: 30 * 24 * time.Hour,
		}})
	}
	log(a, namespace.RevokeToken, wire.RevokeTokenRequest{ID: id})
	if a.ns.Level() > wire.Level1 {
		secret := wire.TokenSecret(wire.MAC(nil, name))
		log(a, namespace.IssueToken, namespace.TokenOrder{
			IssuerSerial: wire.SerialAt(began.Std()), IssuerAuthority: authority, SigningKey: worthlessKey(0).Secret,
			IssueTokenRequest: wire.IssueTokenRequest{TokenHolder: wire.TokenHolder{User: "ann"}, Digest: secret.Digest(), Secret: secret, Life: 30 * 24 * time.Hour},
		})
	}
}

func (a *author) tellOfTrash(top string) {
	discard := func(name string) (*wire.StoredBlock, wire.TrashID) {
		b := a.put(top+name+"/file", a.packed(100))
		return b, log(a, namespace.Delete, wire.DeleteRequest{Path: top + name, Recursive: true}).Trash
	}
	expired, _ := discard("/expired")
	a.wait(a.ns.Policy().TrashPeriod)
	var expiry namespace.ExpireTrashRequest
	if a.ns.Level() > wire.Level1 {
		expiry.ElapsedMillis = (a.ns.Policy().TrashPeriod + time.Hour).Milliseconds()
	}
	log(a, namespace.ExpireTrash, expiry)
	emptied, _ := discard("/emptied")
	log(a, namespace.EmptyTrash, wire.EmptyTrashRequest{})
	log(a, namespace.Reclaim, namespace.ReclaimRequest{Entries: 100})
	_, id := discard("/restored")
	log(a, namespace.RestoreTrash, wire.RestoreTrashRequest{Path: top + "/restored/file", ID: id})
	discard("/trashed")
	// Enough stays alive that the pack keeps its tombstones.
	a.put(top+"/packed", a.packed(wire.MaxSmallBlock))
	must(a.t, a.store.Delete([]wire.Replica{a.store.Lookup(expired.ID), a.store.Lookup(emptied.ID)}))
}

func (a *author) tellOfFiles(top string) {
	dir := top + "/data"
	log(a, namespace.Mkdir, wire.MkdirRequest{Path: dir, Mode: 0o1775})
	log(a, namespace.SetGuard, wire.SetGuardRequest{Path: dir, Protected: new(true), Names: new(int64(100)), Space: new(int64(1 << 30))})
	log(a, namespace.SetPlacement, wire.SetPlacementRequest{Path: dir, Policy: wire.PlacementSpread, Together: true})
	log(a, namespace.Colocate, namespace.Rule{Dir: a.ns.DirFor(&admin, dir+"/any"), Nodes: []wire.NodeName{dataNodeName}})
	a.put(dir+"/empty", nil)
	a.put(dir+"/moved/ünï code", a.packed(1))
	log(a, namespace.SetAttributes, wire.SetAttributesRequest{Path: dir + "/empty", Attributes: wire.Attributes{
		Owner: "ann", Group: "dev", Mode: new(wire.Mode(0o640)), ModTime: new(wire.Time(-1000)), AccessTime: new(began), Replication: 2,
	}})
	a.put(dir+"/joined", a.finished(3*wire.ChunkSize))
	a.put(dir+"/part", a.packed(5000))
	log(a, namespace.Concat, wire.ConcatRequest{Target: dir + "/joined", Sources: []string{dir + "/part"}})
	appended := a.put(dir+"/appended", a.packed(3000))
	a.put(dir+"/deleted", a.finished(70000))

	log(a, namespace.CreateSnapshot, wire.SnapshotRequest{Path: dir, Name: "draft"})
	log(a, namespace.RenameSnapshot, wire.SnapshotRequest{Path: dir, Name: "draft", To: "kept"})
	a.extend(dir+"/appended", appended, 3000)
	log(a, namespace.CreateSnapshot, wire.SnapshotRequest{Path: dir, Name: "dropped"})
	log(a, namespace.Truncate, wire.TruncateRequest{Path: dir + "/joined", Length: 3*wire.ChunkSize + 10})
	log(a, namespace.Delete, wire.DeleteRequest{Path: dir + "/deleted", SkipTrash: true})
	log(a, namespace.Rename, wire.RenameRequest{From: dir + "/moved", To: top + "/moved"})
	log(a, namespace.DeleteSnapshot, wire.SnapshotRequest{Path: dir, Name: "dropped"})
	a.spoil(a.finished(100))
}

func (a *author) tellOfWriters(top string) *blockstore.Writer {
	open := func(name string, kind wire.CreateKind, b *wire.StoredBlock) wire.FileID {
		file := log(a, namespace.Create, wire.CreateRequest{Path: top + name, Kind: kind}).File.ID
		log(a, namespace.Commit, wire.CommitRequest{File: file, Block: b})
		return file
	}
	log(a, namespace.Abandon, wire.AbandonRequest{File: open("/abandoned", wire.CreateStream, a.finished(10))})
	log(a, namespace.Recover, namespace.RecoverRequest{File: open("/recovered", wire.CreateStream, a.finished(20)), Session: a.call.Session})
	open("/upload", wire.CreateUpload, a.finished(30))
	open("/anchored/anchor", wire.CreateAnchor, nil)
	b, writer := a.unfinished(openInFiles)
	if a.ns.Level() > wire.Level1 { // which go to the sync log
		for _, more := range []int64{50, wire.ChunkSize} {
			b.Length += more
			a.fill(writer, b)
		}
	}
	open("/open", wire.CreateStream, b)
	return writer
}
