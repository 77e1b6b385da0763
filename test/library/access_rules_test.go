package library

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"dfsctl/wire"
)

// who is a set of the callers that every call is tried as.
type who uint16

const (
	owner who = 1 << iota // of the scene's directory, which is ann:dev 0750, and its files, which are 0640
	member
	stranger
	administrator
	monitor
	gateway
	dataNode
	journalNode
	nameNode
	revoked
	foreigner // another cluster's administrator

	// These are named by the ACLs of a scene that has some.
	guest  // may read
	editor // is in a group that may write
	barred // may do nothing, whatever its groups may

	owners   = owner | administrator
	writers  = owners | editor
	readers  = writers | member | guest
	users    = readers | stranger | barred
	watchers = users | monitor
	members  = journalNode | nameNode
	// bearers may show the owner's block token.
	bearers = owner | dataNode | gateway
)

// rules says who may make each call. The others must be refused. A call that would disturb the
// cluster names something that is not there, and so fails only after the question of permission.
var rules = []rule{
	allow(wire.Ping, watchers|gateway|dataNode|members, nil).to(everyNode),
	allow(wire.GetMemberStatus, watchers|gateway|dataNode|members, nil).to(everyMember),
	allow(wire.Status, watchers, nil),
	allow(wire.ListNodes, watchers, nil),
	allow(wire.ListBuilds, watchers, nil),
	allow(wire.GetBalancer, watchers, nil),
	allow(wire.GetPolicy, users, nil),
	allow(wire.GetSpaceUse, users, nil),

	allow(wire.Stat, readers, ofFile),
	allow(wire.ResolveLinks, readers, func(s *scene, r *wire.ResolveLinksRequest) { r.Path = s.file }),
	allow(wire.Summarize, readers, ofDirectory),
	allow(wire.CheckAccess, readers, func(s *scene, r *wire.CheckAccessRequest) { r.Path, r.Access = s.file, 4 }),
	allow(wire.GetPlacement, readers, ofFile),
	allow(wire.List, readers, func(s *scene, r *wire.ListRequest) { r.Path = s.dir }),
	allow(wire.Locate, readers, func(s *scene, r *wire.LocateRequest) { r.Path = s.file }),
	allow(wire.CheckTree, readers, func(s *scene, r *wire.CheckTreeRequest) { r.Path = s.dir }),
	allow(wire.ListSnapshots, readers, func(s *scene, r *wire.ListSnapshotsRequest) { r.Path = s.dir + "/sub" }),
	allow(wire.ListSchedules, readers, func(s *scene, r *wire.ListSchedulesRequest) { r.Path = s.dir + "/sub" }),
	allow(wire.GetStorage, readers, ofFile),
	allow(wire.ListStorage, readers, func(s *scene, r *wire.ListStorageRequest) { r.Path = s.dir + "/sub" }),
	allow(wire.SurveyStorage, readers, func(s *scene, r *wire.SurveyStorageRequest) { r.Path = s.dir }),
	allow(wire.ListChanges, readers, func(s *scene, r *wire.ListChangesRequest) { r.Path, r.From = s.dir+"/sub", s.snapshot() }),
	allow(wire.Relocate, owner, func(s *scene, r *wire.RelocateRequest) { r.Token = s.located().Token }),
	allow(wire.ReportBad, owner, func(s *scene, r *wire.ReportBadRequest) { r.Token, r.Node = s.located().Token, "dn1" }),
	// These list only what the caller may see.
	allow(wire.ListTrash, users, nil),
	allow(wire.ListLeases, users, nil),
	allow(wire.ListGuards, users, nil),

	allow(wire.OpenStage, writers, func(s *scene, r *wire.OpenStageRequest) { r.Path = s.unused() }).changes(),
	allow(wire.Mkdir, writers, func(s *scene, r *wire.MkdirRequest) { r.Path = s.unused() }).changes(),
	allow(wire.Symlink, writers, func(s *scene, r *wire.SymlinkRequest) { r.Path, r.Target = s.unused(), "file" }).changes(),
	allow(wire.Create, writers, func(s *scene, r *wire.CreateRequest) { r.Path = s.unused() }).changes(),
	allow(wire.Append, writers, func(s *scene, r *wire.AppendRequest) { r.Path = s.spare() }).changes(),
	allow(wire.Rename, writers, func(s *scene, r *wire.RenameRequest) { r.From, r.To = s.spare(), s.unused() }).changes(),
	allow(wire.Delete, writers, func(s *scene, r *wire.DeleteRequest) { r.Path = s.spare() }).changes(),
	allow(wire.Truncate, writers, func(s *scene, r *wire.TruncateRequest) { r.Path = s.spare() }).changes(),
	allow(wire.Concat, writers, func(s *scene, r *wire.ConcatRequest) { r.Target, r.Sources = s.spare(), []string{s.spare()} }).changes(),
	allow(wire.SetAttributes, owners, func(s *scene, r *wire.SetAttributesRequest) { r.Path, r.Mode = s.spare(), new(wire.Mode(0o666)) }).changes(),
	allow(wire.GetACL, readers, func(s *scene, r *wire.InspectRequest) { r.Path = s.file }),
	allow(wire.GetXattrs, readers, func(s *scene, r *wire.InspectRequest) { r.Path = s.file }),
	allow(wire.EditACL, owners, func(s *scene, r *wire.EditACLRequest) { r.Path, r.Action = s.spare(), wire.ACLRemoveAll }).changes(),
	allow(wire.SetXattr, writers, func(s *scene, r *wire.SetXattrRequest) { r.Path, r.Name = s.spare(), "user.a" }).changes(),
	allow(wire.SetXattr, administrator, func(s *scene, r *wire.SetXattrRequest) { r.Path, r.Name = s.spare(), "trusted.a" }).changes(),
	allow(wire.RemoveXattr, writers, func(s *scene, r *wire.RemoveXattrRequest) {
		r.Path, r.Name = s.spare(), "user.a"
		annCalls(s, wire.SetXattr, &wire.SetXattrRequest{Path: r.Path, Xattr: wire.Xattr{Name: r.Name}})
	}).changes(),
	allow(wire.RecoverLease, writers, func(s *scene, r *wire.PathRequest) { r.Path, _ = s.openFile() }).changes(),
	allow(wire.RestoreTrash, owners, func(s *scene, r *wire.RestoreTrashRequest) { r.Path, r.To = s.trashed(), "/open"+s.unused() }).
		changes().refusedAs(wire.NotFound),
	allow(wire.EmptyTrash, owners, func(_ *scene, r *wire.EmptyTrashRequest) { r.User = "ann" }).changes(),
	allow(wire.SetGuard, owners, func(s *scene, r *wire.SetGuardRequest) { r.Path, r.Protected = s.dir, new(true) }).changes(),
	allow(wire.SetGuard, administrator, func(s *scene, r *wire.SetGuardRequest) { r.Path, r.Protected = s.dir, new(false) }).changes(),
	allow(wire.SetGuard, administrator, func(s *scene, r *wire.SetGuardRequest) { r.Path, r.Names = s.dir, new(int64(1e6)) }).changes(),
	allow(wire.CreateSnapshot, owners, func(s *scene, r *wire.SnapshotRequest) { r.Path, r.Name = s.dir+"/sub", s.name() }).changes(),
	allow(wire.SetSchedule, owners, func(s *scene, r *wire.SetScheduleRequest) { r.Path, r.Every, r.Keep = s.dir+"/sub", time.Hour, 1 }).changes(),
	allow(wire.SetStorage, owners, func(s *scene, r *wire.SetStorageRequest) { r.Path, r.Rule.Fields = s.dir+"/sub", wire.StorageCode }).changes(),
	allow(wire.RenameSnapshot, owners, func(s *scene, r *wire.SnapshotRequest) { r.Path, r.Name, r.To = s.dir+"/sub", s.snapshot(), s.name() }).changes(),
	allow(wire.RestoreFromSnapshot, owners, func(s *scene, r *wire.RestoreFromSnapshotRequest) {
		r.Path = wire.Snapshot{Dir: s.dir + "/sub", Name: s.snapshot()}.Path()
	}).changes(),
	allow(wire.DeleteSnapshot, owners, func(s *scene, r *wire.SnapshotRequest) { r.Path, r.Name = s.dir+"/sub", s.snapshot() }).changes(),

	allow(wire.StatObject, readers, ofFile),
	allow(wire.ListObjects, readers, func(s *scene, r *wire.ListObjectsRequest) { r.Path, r.Delimiter = s.dir, "/" }),
	allow(wire.CopyObject, writers, func(s *scene, r *wire.CopyObjectRequest) { r.From, r.To = s.file, s.unused() }).changes(),
	allow(wire.BeginMultipart, writers, func(s *scene, r *wire.BeginMultipartRequest) { r.Path = s.unused() }).changes(),
	allow(wire.ListMultiparts, users, func(_ *scene, r *wire.ListMultipartsRequest) { r.Path = "/" }),
	allow(wire.ListParts, owners, func(s *scene, r *wire.ListPartsRequest) { r.Path, r.Multipart, _ = s.multipart() }).refusedAs(wire.NotFound),
	allow(wire.CompleteMultipart, owners, func(s *scene, r *wire.CompleteMultipartRequest) { r.Path, r.Multipart, r.Parts = s.multipart() }).
		changes().refusedAs(wire.NotFound),
	allow(wire.AbortMultipart, owners, func(s *scene, r *wire.AbortMultipartRequest) { r.Path, r.Multipart, _ = s.multipart() }).
		changes().refusedAs(wire.NotFound),

	// A session and its files are their opener's alone. To close or abandon another's does nothing.
	allow(wire.OpenSession, users, nil),
	allow(wire.RenewSession, owner, func(s *scene, r *wire.SessionRequest) { r.Session = s.session }).refusedAs(wire.SessionExpired),
	allow(wire.CloseSession, users, func(s *scene, r *wire.SessionRequest) {
		if s.caller.who != owner {
			r.Session = s.session // which the rules below would then miss
		}
	}),
	allow(wire.Reserve, users, func(_ *scene, r *wire.ReserveRequest) { r.Count = 1 }),
	allow(wire.Allocate, owner, func(s *scene, r *wire.AllocateRequest) { *r = *s.allocation() }).refusedAs(wire.SessionExpired),
	allow(wire.Restamp, owner, func(s *scene, r *wire.RestampRequest) {
		_, r.File = s.openFile()
		r.Block = s.allocation().Blocks.First
	}).refusedAs(wire.LeaseLost),
	allow(wire.Commit, owner, func(s *scene, r *wire.CommitRequest) { _, r.File = s.openFile() }).refusedAs(wire.LeaseLost),
	allow(wire.Rewrite, owner, func(s *scene, r *wire.RewriteRequest) { _, r.File = s.openFile() }).refusedAs(wire.LeaseLost).changes(),
	allow(wire.Pin, readers, func(s *scene, r *wire.PinRequest) { r.Path = s.file }),
	allow(wire.Unpin, users, nil),
	allow(wire.CloseStage, users, nil),
	allow(wire.Abandon, users, func(s *scene, r *wire.AbandonRequest) { _, r.File = s.openFile() }),

	allow(wire.ListTokens, users, nil),
	allow(wire.IssueToken, owners, func(_ *scene, r *wire.IssueTokenRequest) { *r = tokenFor("ann", r.CallID) }).changes(),
	allow(wire.IssueToken, administrator, func(_ *scene, r *wire.IssueTokenRequest) { *r = tokenFor("ann", r.CallID); r.Admin = true }).changes(),
	allow(wire.IssueToken, administrator, func(_ *scene, r *wire.IssueTokenRequest) { *r = tokenFor("ann", r.CallID); r.Groups = []string{"ops"} }).changes(),
	allow(wire.RevokeToken, owners, func(s *scene, r *wire.RevokeTokenRequest) { r.ID = s.accessToken().Digest().ID() }).changes().refusedAs(wire.NotFound),
	allow(wire.Identify, gateway, func(s *scene, r *wire.Proof) { r.Secret = s.accessToken() }),
	allow(wire.NewNonce, gateway, nil),
	allow(wire.ProveSigV4, gateway, func(s *scene, r *wire.SigV4) { *r = signedAt(signingToken(s.t, s.Client()), time.Now()) }),
	allow(wire.ProveDigest, gateway, func(s *scene, r *wire.DigestRequest) {
		*r = answerChallenge(s.t, gatewayNamed(s.Cluster, s.caller.Name), signingToken(s.t, s.Client()))
	}),

	allow(wire.SampleLoad, users, func(_ *scene, r *wire.SampleLoadRequest) { r.Window = wire.MinLoadWindow }),
	allow(wire.SampleLoad, users, func(_ *scene, r *wire.SampleLoadRequest) { r.Window = wire.MinLoadWindow }).to(everyDataNode),
	allow(wire.NameBlocks, users, nil),
	allow(wire.ReportReads, users|gateway, nil).to(everyDataNode),
	allow(wire.ListCaps, users, nil),
	allow(wire.SetCap, administrator, func(_ *scene, r *wire.SetCapRequest) { r.User = "departed" }).changes(),
	allow(wire.DrawBandwidth, dataNode, nil),
	allow(wire.HeartbeatNow, nameNode, nil).to(everyDataNode),

	allow(wire.SearchAudit, administrator, nil),
	allow(wire.ShareEvents, nameNode, nil).failing(),
	allow(wire.ListEvents, administrator, nil),
	allow(wire.ListRevocations, administrator, nil),
	allow(wire.GetGroups, users, nil),
	allow(wire.ListMemberships, administrator, nil),
	allow(wire.CheckNameUsed, administrator, func(_ *scene, r *wire.CheckNameUsedRequest) { r.Name = "dev" }),
	allow(wire.ChangeGroup, administrator, func(s *scene, r *wire.ChangeGroupRequest) {
		r.Group, r.Users, r.Action = "ops", []string{s.caller.Name}, wire.GroupAdd
	}).changes(),
	allow(wire.GetAuthority, administrator, nil),
	allow(wire.RetireAuthority, administrator, nil).changes().failing(),
	allow(wire.ListSetAside, administrator, nil),
	allow(wire.VerifyBlocks, administrator, nil),
	allow(wire.CheckStop, administrator, nil).failing(),
	allow(wire.PlanBalancer, administrator, nil).failing(),
	allow(wire.CompareNamespaces, administrator, nil),
	allow(wire.Revoke, administrator, func(_ *scene, r *wire.RevokeRequest) { r.Name = "departed" }).changes(),
	allow(wire.SetPolicy, administrator, nil).changes().failing(),
	allow(wire.SetSafeMode, administrator, nil).changes(),
	allow(wire.SetPlacement, administrator, func(s *scene, r *wire.SetPlacementRequest) { r.Path = s.dir }).changes(),
	allow(wire.SetService, administrator, nil).changes().failing(),
	allow(wire.ForgetNode, administrator, nil).changes().failing(),
	allow(wire.PurgeSetAside, administrator, nil).changes(),
	allow(wire.StartBalancer, administrator, nil).changes().failing(),
	allow(wire.SteerBalancer, administrator, nil).changes().failing(),
	allow(wire.Failover, administrator, func(_ *scene, r *wire.FailoverRequest) { r.To = "nn1" }).changes(),
	allow(wire.AddMember, administrator, func(_ *scene, r *wire.MemberRequest) { r.Name = "nn1" }).changes().failing(),
	allow(wire.RemoveMember, administrator, nil).changes().failing(),
	allow(wire.ReplaceMember, administrator, nil).changes().failing(),
	allow(wire.FinalizeUpgrade, administrator, nil).changes(),
	allow(wire.Checkpoint, administrator, nil).changes(),
	allow(wire.RollEdits, administrator, nil).changes(),
	allow(wire.ReadImage, administrator|members, func(_ *scene, r *wire.ReadImageRequest) { r.TxID = 1 << 40 }).to(everyMember).changes().failing(),

	allow(wire.Introduce, dataNode, nil),
	allow(wire.Register, dataNode, func(s *scene, r *wire.RegisterRequest) { r.Cluster = s.Status().Cluster }).failing(),
	allow(wire.Heartbeat, dataNode, nil).failing(),
	allow(wire.Join, members, nil).failing(),
	allow(wire.InstallImage, members, nil).to(everyMember).failing(),
	allow(wire.ReadIndex, members, nil).failing(),
	allow(wire.HashNamespace, members, nil).to(everyMember).failing(),
	{name: "raft", allowed: members, nodes: everyMember, mayFail: true, try: greet},

	allow(wire.ReadBlock, bearers, func(s *scene, r *wire.ReadBlockRequest) { r.BlockRequest, r.Length = s.blockRequest(), 1 }).to(everyDataNode),
	allow(wire.ReadCut, owner|gateway, func(s *scene, r *wire.ReadCutRequest) { r.BlockRequest = s.blockRequest() }).to(everyDataNode).failing(),
	allow(wire.BlockChecksum, owner|gateway, func(s *scene, r *wire.BlockRequest) { *r = s.blockRequest() }).to(everyDataNode),
	allow(wire.PipelineState, users|gateway, nil).to(everyDataNode),
	allow(wire.OpenDirect, owner|gateway, func(s *scene, r *wire.BlockRequest) { *r = s.blockRequest() }).to(everyDataNode),
	allow(wire.PutReplica, owner|gateway, func(s *scene, r *wire.PutReplicaRequest) { r.Block, r.Token = s.writeToken() }).to(everyDataNode).failing(),
	allow(wire.CopyReplica, owner|gateway, func(s *scene, r *wire.CopyReplicaRequest) { // a NameNode too, with a token of its own
		r.Block.ID, r.Token = s.writeToken()
		r.Block.Stamp = wire.FirstStamp
	}).to(everyDataNode).failing(),
	allow(wire.EncodeBlock, nameNode, nil).to(everyDataNode).failing(),
	allow(wire.Reconstruct, nameNode, nil).to(everyDataNode).failing(),
	allow(wire.DescribeFragments, nameNode, nil).to(everyDataNode).failing(),
	allow(wire.CheckReplicas, nameNode, nil).to(everyDataNode).failing(),
	allow(wire.KeepRevocations, nameNode, nil).to(everyDataNode).failing(),
	allow(wire.GetMark, nameNode, nil).to(everyDataNode),
	allow(wire.KeepMark, nameNode, nil).to(everyDataNode).failing(),
	allow(wire.DeleteReplicas, nameNode, nil).to(everyDataNode).failing(),
	allow(wire.GetMetadataCopy, nameNode|administrator, nil).to(everyDataNode),
	allow(wire.ReadMetadataCopy, nameNode|administrator, nil).to(everyDataNode).failing(),
	allow(wire.PutMetadataCopy, nameNode, nil).to(everyDataNode).failing(),
	allow(wire.DropMetadataCopy, nameNode, nil).to(everyDataNode).failing(),
	allow(wire.ForgetVolume, administrator, nil).to(everyDataNode).failing(),
	allow(wire.DrainVolume, administrator, nil).to(everyDataNode).failing(),
	allow(wire.ListVolumes, administrator, nil).to(everyDataNode),
	allow(wire.AdoptVolume, administrator, nil).to(everyDataNode).failing(),
	{name: "pipeline", allowed: bearers, nodes: everyDataNode, try: openPipeline},
}

func ofFile(s *scene, r *wire.PathRequest)      { r.Path = s.file }
func ofDirectory(s *scene, r *wire.PathRequest) { r.Path = s.dir }

func (s *scene) name() string   { return fmt.Sprint(rand.Uint64()) }
func (s *scene) unused() string { return s.dir + "/" + s.name() }

func tokenFor(user string, id wire.CallID) wire.IssueTokenRequest {
	return wire.IssueTokenRequest{CallID: id, TokenHolder: wire.TokenHolder{User: user}, Digest: wire.NewTokenSecret().Digest(), Life: time.Hour}
}

// accessToken issues one for the owner.
func (s *scene) accessToken() wire.TokenSecret {
	_, secret, err := s.Client().IssueToken(s.t.Context(), wire.TokenHolder{User: "ann"}, time.Hour)
	check(s.t, err)
	return secret
}

func greet(ctx context.Context, s *scene, node wire.Endpoint) (any, error) {
	link, err := s.caller.pool.NewStream(ctx, node)
	if err != nil {
		return nil, err
	}
	defer link.Close()
	check(s.t, link.Send(&wire.Greeting{}, nil))
	var reply wire.GreetingReply
	_, err = link.Receive(&reply)
	check(s.t, err)
	if reply.Error != nil {
		return nil, reply.Error
	}
	return reply, nil
}

func openPipeline(ctx context.Context, s *scene, node wire.Endpoint) (any, error) {
	request := wire.PipelineRequest{Stamp: wire.FirstStamp, Size: 1}
	request.Block, request.Token = s.writeToken()
	pipeline, err := s.caller.pool.OpenPipeline(ctx, []wire.Node{{Name: node.Name, Address: node.Address}}, request)
	if err == nil {
		pipeline.Close()
	}
	return nil, err
}

// multipart returns an upload of ann's, which has one part.
func (s *scene) multipart() (string, wire.FileID, []wire.PartID) {
	path := s.unused()
	upload := annCalls(s, wire.BeginMultipart, &wire.BeginMultipartRequest{Path: path}).ID
	return path, upload, []wire.PartID{{Number: 1, ID: annCalls(s, wire.Create, &wire.CreateRequest{Path: path, Multipart: upload, Part: 1}).ID}}
}
