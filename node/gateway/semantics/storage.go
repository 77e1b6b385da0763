package semantics

import (
	"context"
	"errors"
	"slices"
	"strings"

	"dfsctl/wire"
)

// Replicated is HDFS's erasure coding policy for what is not striped. A gateway gives it for every path,
// because a client that hears of any other would ask DataNodes for HDFS's stripes.
const Replicated = "Replicated"

// StorageType is HDFS's class of disks, with the number that it has in Hadoop's protocol.
type StorageType int32

// The types that stand for tiers.
const (
	Disk StorageType = iota + 1
	SSD
	Archive
)

func (t StorageType) String() string {
	return [...]string{Disk: "DISK", SSD: "SSD", Archive: "ARCHIVE"}[t]
}

// StoragePolicy is a tier in HDFS's terms.
type StoragePolicy struct {
	ID   int
	Name string
	Tier wire.Tier
	Type StorageType
}

// StoragePolicies are those of HDFS's that keep all of a block on one type of disk.
var StoragePolicies = []StoragePolicy{{2, "COLD", "archive", Archive}, {7, "HOT", wire.DefaultTier, Disk}, {12, "ALL_SSD", "ssd", SSD}}

// PolicyOf describes a tier. One that HDFS has no policy for keeps its name, and has HDFS's ID for none.
func PolicyOf(tier wire.Tier) StoragePolicy {
	if i := slices.IndexFunc(StoragePolicies, func(p StoragePolicy) bool { return p.Tier == tier }); i >= 0 {
		return StoragePolicies[i]
	}
	return StoragePolicy{Name: "TIER_" + strings.ToUpper(string(tier)), Tier: tier, Type: Disk}
}

// Fallbacks are where blocks go while the policy's own tier is full.
func (p StoragePolicy) Fallbacks() []StorageType {
	return slices.DeleteFunc([]StorageType{Disk, SSD, Archive}, func(t StorageType) bool { return t == p.Type && p.ID != 0 })
}

// StorageRules returns those at and above path. A cluster at format level 1 has none.
// A snapshot keeps no rules, so a path in one has those of the directory that the snapshot is of.
func (fs FS) StorageRules(ctx context.Context, path string) (wire.StorageReply, error) {
	if dir, _, frozen := wire.CutSnapshot(path); frozen {
		if _, err := fs.Stat(ctx, path); err != nil {
			return wire.StorageReply{}, err
		}
		path = dir
	}
	rules, err := fs.dfs.Storage(ctx, path)
	if errors.Is(err, wire.Incompatible) {
		_, err = fs.dfs.Stat(ctx, path)
	}
	return rules, existing(err, path)
}

// StoragePolicy describes the tier that is in force at path.
func (fs FS) StoragePolicy(ctx context.Context, path string) (StoragePolicy, error) {
	rules, err := fs.StorageRules(ctx, path)
	return PolicyOf(rules.InForce().Tier), err
}
