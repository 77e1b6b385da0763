package wire

import (
	"cmp"
	"maps"
	"slices"
)

// Code names a kind of problem or event. Codes never change, because scripts and alerts compare them.
type Code string

// Subject is the part of a cluster that a problem or an event is about.
type Subject string

// The subjects.
const (
	SubjectCluster   Subject = "cluster" // none of the others
	SubjectMembers   Subject = "members" // the NameNodes' group, and safe mode
	SubjectDataNodes Subject = "datanodes"
	SubjectBlocks    Subject = "blocks"
	SubjectSpace     Subject = "space"
	SubjectBalance   Subject = "balance"
)

// Codes of problems that a NameNode reports. Some are also codes of events.
const (
	CodeBlocksMissing     Code = "BLOCKS_MISSING"
	CodeBlocksCorrupt     Code = "BLOCKS_CORRUPT"
	CodeBlocksUnreachable Code = "BLOCKS_UNREACHABLE"
	CodeBlocksSetAside    Code = "BLOCKS_SET_ASIDE"
	CodeUnderReplicated   Code = "UNDER_REPLICATED"
	CodeMisReplicated     Code = "MIS_REPLICATED"
	CodeRepairPaused      Code = "REPAIR_PAUSED"
	CodeNodeLate          Code = "NODE_LATE"
	CodeNodeDead          Code = "NODE_DEAD"
	CodeVolumeFailed      Code = "VOLUME_FAILED"
	CodeVolumeMissing     Code = "VOLUME_MISSING"
	CodeVolumeUnlisted    Code = "VOLUME_UNLISTED"
	CodeCannotWrite       Code = "CANNOT_WRITE"
	CodeSpaceLow          Code = "SPACE_LOW"
	CodeNodeFull          Code = "NODE_FULL"
	CodeDrainBlocked      Code = "DRAIN_BLOCKED"
	CodeTopologyScript    Code = "TOPOLOGY_SCRIPT"
	CodeCertExpiring      Code = "CERT_EXPIRING"
	CodeAuthorityExpiring Code = "AUTHORITY_EXPIRING"
	CodeAuthorityPending  Code = "AUTHORITY_PENDING"
	CodeMemoryLow         Code = "MEMORY_LOW"
	CodeScheduleFailed    Code = "SCHEDULE_FAILED"
	CodeStorageBlocked    Code = "STORAGE_BLOCKED"
	CodeAuditFailed       Code = "AUDIT_FAILED"
	CodeForeignNode       Code = "FOREIGN_NODE"
	CodeCheckpointFailed  Code = "CHECKPOINT_FAILED"
	CodeCheckpointOverdue Code = "CHECKPOINT_OVERDUE"
	CodeQuorumAtRisk      Code = "QUORUM_AT_RISK"
	CodeMemberUnreachable Code = "MEMBER_UNREACHABLE"
	CodeMemberLagging     Code = "MEMBER_LAGGING"
	CodeMemberDiverged    Code = "MEMBER_DIVERGED"
	CodeMemberNotJoined   Code = "MEMBER_NOT_JOINED"
	CodeStandbyUnfit      Code = "STANDBY_UNFIT"
	CodeSafeMode          Code = "SAFE_MODE"
	CodeMetadataNotCopied Code = "METADATA_NOT_COPIED"
	CodeUpgradePending    Code = "UPGRADE_PENDING"
	CodeNodeTooOld        Code = "NODE_TOO_OLD"
	CodeRackDown          Code = "RACK_DOWN"
	CodeNodeSlow          Code = "NODE_SLOW"
	CodeVolumeSlow        Code = "VOLUME_SLOW"
	CodeNodeUnreachable   Code = "NODE_UNREACHABLE"
	CodeInodesLow         Code = "INODES_LOW"
	CodeClockSkew         Code = "CLOCK_SKEW"
	CodeCertExpired       Code = "CERT_EXPIRED"
)

// Codes of problems that a client finds, when no NameNode tells it the status.
const (
	CodeUnreachable   Code = "UNREACHABLE"
	CodeNoQuorum      Code = "NO_QUORUM"
	CodeNotConfigured Code = "NOT_CONFIGURED"
	CodeNotPermitted  Code = "NOT_PERMITTED"
)

// Codes of events only.
const (
	CodeNameNodeActive     Code = "NAMENODE_ACTIVE"
	CodeStartupDone        Code = "STARTUP_DONE"
	CodeFailover           Code = "FAILOVER"
	CodeHandedOver         Code = "HANDED_OVER"
	CodeFenced             Code = "FENCED"
	CodeFenceFailed        Code = "FENCE_FAILED"
	CodeJournalFailed      Code = "JOURNAL_FAILED"
	CodeMemberInvited      Code = "MEMBER_INVITED"
	CodeMemberJoined       Code = "MEMBER_JOINED"
	CodeMemberPromoted     Code = "MEMBER_PROMOTED"
	CodeMemberMoved        Code = "MEMBER_MOVED"
	CodeMemberRemoved      Code = "MEMBER_REMOVED"
	CodeMemberReplaced     Code = "MEMBER_REPLACED"
	CodeSafeModeOn         Code = "SAFE_MODE_ON"
	CodeSafeModeOff        Code = "SAFE_MODE_OFF"
	CodeSafeModeForcedOff  Code = "SAFE_MODE_FORCED_OFF"
	CodeNodeRegistered     Code = "NODE_REGISTERED"
	CodeNodeLive           Code = "NODE_LIVE"
	CodeSlowEnded          Code = "SLOW_ENDED"
	CodeNodeService        Code = "NODE_SERVICE"
	CodeVolumeService      Code = "VOLUME_SERVICE"
	CodeNodeDecommissioned Code = "NODE_DECOMMISSIONED"
	CodeNodeForgotten      Code = "NODE_FORGOTTEN"
	CodeMaintenanceEnded   Code = "MAINTENANCE_ENDED"
	CodeReplicaCorrupt     Code = "REPLICA_CORRUPT"
	CodeSetAsidePurged     Code = "SET_ASIDE_PURGED"
	CodeBalancer           Code = "BALANCER"
	CodePlacementSet       Code = "PLACEMENT_SET"
	CodeStorageSet         Code = "STORAGE_SET"
	CodeTrashEmptied       Code = "TRASH_EMPTIED"
	CodeDiskLow            Code = "DISK_LOW"
	CodeDiskRecovered      Code = "DISK_RECOVERED"
	CodeMemoryRecovered    Code = "MEMORY_RECOVERED"
	CodeRolledBack         Code = "ROLLED_BACK"
	CodePolicyChanged      Code = "POLICY_CHANGED"
	CodeCapChanged         Code = "CAP_CHANGED"
	CodeCertRevoked        Code = "CERT_REVOKED"
	CodeGroupChanged       Code = "GROUP_CHANGED"
	CodeSessionExpired     Code = "SESSION_EXPIRED"
	CodeLeaseRecovered     Code = "LEASE_RECOVERED"
	CodeLevelRaised        Code = "LEVEL_RAISED"
)

// codeUse says where a code can appear.
type codeUse int

const (
	clusterProblem codeUse = iota
	clientProblem
	eventOnly
)

// codes has a row for every Code.
var codes = map[Code]struct {
	use     codeUse
	subject Subject
}{
	CodeBlocksMissing:     {clusterProblem, SubjectBlocks},
	CodeBlocksCorrupt:     {clusterProblem, SubjectBlocks},
	CodeBlocksUnreachable: {clusterProblem, SubjectBlocks},
	CodeBlocksSetAside:    {clusterProblem, SubjectBlocks},
	CodeUnderReplicated:   {clusterProblem, SubjectBlocks},
	CodeMisReplicated:     {clusterProblem, SubjectBlocks},
	CodeRepairPaused:      {clusterProblem, SubjectCluster},
	CodeNodeLate:          {clusterProblem, SubjectDataNodes},
	CodeNodeDead:          {clusterProblem, SubjectDataNodes},
	CodeVolumeFailed:      {clusterProblem, SubjectDataNodes},
	CodeVolumeMissing:     {clusterProblem, SubjectDataNodes},
	CodeVolumeUnlisted:    {clusterProblem, SubjectDataNodes},
	CodeCannotWrite:       {clusterProblem, SubjectDataNodes},
	CodeSpaceLow:          {clusterProblem, SubjectSpace},
	CodeNodeFull:          {clusterProblem, SubjectBalance},
	CodeDrainBlocked:      {clusterProblem, SubjectDataNodes},
	CodeTopologyScript:    {clusterProblem, SubjectCluster},
	CodeCertExpiring:      {clusterProblem, SubjectCluster},
	CodeAuthorityExpiring: {clusterProblem, SubjectCluster},
	CodeAuthorityPending:  {clusterProblem, SubjectCluster},
	CodeMemoryLow:         {clusterProblem, SubjectCluster},
	CodeScheduleFailed:    {clusterProblem, SubjectCluster},
	CodeStorageBlocked:    {clusterProblem, SubjectBlocks},
	CodeAuditFailed:       {clusterProblem, SubjectCluster},
	CodeForeignNode:       {clusterProblem, SubjectCluster},
	CodeMetadataNotCopied: {clusterProblem, SubjectMembers},
	CodeCheckpointFailed:  {clusterProblem, SubjectMembers},
	CodeCheckpointOverdue: {clusterProblem, SubjectMembers},
	CodeQuorumAtRisk:      {clusterProblem, SubjectMembers},
	CodeMemberUnreachable: {clusterProblem, SubjectMembers},
	CodeMemberLagging:     {clusterProblem, SubjectMembers},
	CodeMemberDiverged:    {clusterProblem, SubjectMembers},
	CodeMemberNotJoined:   {clusterProblem, SubjectMembers},
	CodeStandbyUnfit:      {clusterProblem, SubjectMembers},
	CodeSafeMode:          {clusterProblem, SubjectMembers},
	CodeUpgradePending:    {clusterProblem, SubjectCluster},
	CodeNodeTooOld:        {clusterProblem, SubjectCluster},
	CodeRackDown:          {clusterProblem, SubjectDataNodes},
	CodeNodeSlow:          {clusterProblem, SubjectDataNodes},
	CodeVolumeSlow:        {clusterProblem, SubjectDataNodes},
	CodeNodeUnreachable:   {clusterProblem, SubjectDataNodes},
	CodeInodesLow:         {clusterProblem, SubjectDataNodes},
	CodeClockSkew:         {clusterProblem, SubjectCluster},
	CodeCertExpired:       {clusterProblem, SubjectCluster},

	CodeUnreachable:   {clientProblem, SubjectCluster},
	CodeNoQuorum:      {clientProblem, SubjectMembers},
	CodeNotConfigured: {clientProblem, SubjectCluster},
	CodeNotPermitted:  {clientProblem, SubjectCluster},

	CodeNameNodeActive:     {eventOnly, SubjectMembers},
	CodeStartupDone:        {eventOnly, SubjectMembers},
	CodeFailover:           {eventOnly, SubjectMembers},
	CodeHandedOver:         {eventOnly, SubjectMembers},
	CodeFenced:             {eventOnly, SubjectMembers},
	CodeFenceFailed:        {eventOnly, SubjectMembers},
	CodeJournalFailed:      {eventOnly, SubjectMembers},
	CodeMemberInvited:      {eventOnly, SubjectMembers},
	CodeMemberJoined:       {eventOnly, SubjectMembers},
	CodeMemberPromoted:     {eventOnly, SubjectMembers},
	CodeMemberMoved:        {eventOnly, SubjectMembers},
	CodeMemberRemoved:      {eventOnly, SubjectMembers},
	CodeMemberReplaced:     {eventOnly, SubjectMembers},
	CodeSafeModeOn:         {eventOnly, SubjectMembers},
	CodeSafeModeOff:        {eventOnly, SubjectMembers},
	CodeSafeModeForcedOff:  {eventOnly, SubjectMembers},
	CodeNodeRegistered:     {eventOnly, SubjectDataNodes},
	CodeNodeLive:           {eventOnly, SubjectDataNodes},
	CodeSlowEnded:          {eventOnly, SubjectDataNodes},
	CodeNodeService:        {eventOnly, SubjectDataNodes},
	CodeVolumeService:      {eventOnly, SubjectDataNodes},
	CodeNodeDecommissioned: {eventOnly, SubjectDataNodes},
	CodeNodeForgotten:      {eventOnly, SubjectDataNodes},
	CodeMaintenanceEnded:   {eventOnly, SubjectDataNodes},
	CodeReplicaCorrupt:     {eventOnly, SubjectBlocks},
	CodeSetAsidePurged:     {eventOnly, SubjectBlocks},
	CodeBalancer:           {eventOnly, SubjectBalance},
	CodePlacementSet:       {eventOnly, SubjectBalance},
	CodeStorageSet:         {eventOnly, SubjectSpace},
	CodeTrashEmptied:       {eventOnly, SubjectSpace},
	CodeDiskLow:            {eventOnly, SubjectCluster},
	CodeDiskRecovered:      {eventOnly, SubjectCluster},
	CodeMemoryRecovered:    {eventOnly, SubjectCluster},
	CodeRolledBack:         {eventOnly, SubjectCluster},
	CodePolicyChanged:      {eventOnly, SubjectCluster},
	CodeCapChanged:         {eventOnly, SubjectCluster},
	CodeCertRevoked:        {eventOnly, SubjectCluster},
	CodeGroupChanged:       {eventOnly, SubjectCluster},
	CodeSessionExpired:     {eventOnly, SubjectCluster},
	CodeLeaseRecovered:     {eventOnly, SubjectCluster},
	CodeLevelRaised:        {eventOnly, SubjectCluster},
}

// Subject returns what the code is about. A code of a later release is about the cluster.
func (c Code) Subject() Subject { return cmp.Or(codes[c].subject, SubjectCluster) }

// ClusterProblemCodes lists, in order, the codes of all problems that a NameNode can report.
func ClusterProblemCodes() []Code { return codesUsedAs(clusterProblem) }

// ClientProblemCodes lists, in order, the codes of all problems that only a client can find.
func ClientProblemCodes() []Code { return codesUsedAs(clientProblem) }

func codesUsedAs(use codeUse) []Code {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(codes)), func(c Code) bool { return codes[c].use != use })
}
