package wire

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"time"
)

// BlockTransfer says how block bytes travel.
type BlockTransfer string

// The ways in which block bytes travel.
const (
	TransferTLS   BlockTransfer = "tls"
	TransferPlain BlockTransfer = "plain"
)

// Placement names a rule for where a block's replicas go.
type Placement string

// The placement policies. Each puts the first replica on the writer's node.
const (
	PlacementDefault Placement = "default" // the next two in one other rack
	PlacementClassic Placement = "classic" // the second in the same rack, the third in another
	PlacementSpread  Placement = "spread"  // in as many racks as possible
)

// Check returns an Invalid error unless p names a policy.
func (p Placement) Check() error {
	if p != PlacementDefault && p != PlacementClassic && p != PlacementSpread {
		return Invalid.Errorf("placement must be default, classic or spread, not %.40q", p)
	}
	return nil
}

// Policy is the settings that a whole cluster shares. It is logged, so that all NameNodes agree on it.
type Policy struct {
	BlockSize         int64         `msgpack:"block_size"`
	Replication       int           `msgpack:"replication"`
	Heartbeat         time.Duration `msgpack:"heartbeat"`
	LateAfter         time.Duration `msgpack:"late_after"`
	DeadAfter         time.Duration `msgpack:"dead_after"`
	LeaseSoft         time.Duration `msgpack:"lease_soft"`
	LeaseHard         time.Duration `msgpack:"lease_hard"`
	SafeModeThreshold float64       `msgpack:"safemode_threshold"`
	CheckpointPeriod  time.Duration `msgpack:"checkpoint_period"`
	CheckpointTxns    int64         `msgpack:"checkpoint_txns"`
	RetainTxns        int64         `msgpack:"retain_txns"`
	ScanPeriod        time.Duration `msgpack:"scan_period"`
	TrashPeriod       time.Duration `msgpack:"trash_period"`
	BlockTransfer     BlockTransfer `msgpack:"block_transfer"`
	Placement         Placement     `msgpack:"placement"`
	// RepairBandwidth bounds the bytes a second that each DataNode takes in as copies. 0 is no bound.
	RepairBandwidth int64 `msgpack:"repair_bandwidth"`
	RepairPaused    bool  `msgpack:"repair_paused"`
	// BalancerBandwidth is the same bound for the balancer's moves.
	BalancerBandwidth int64 `msgpack:"balancer_bandwidth"`
	// TokenLife is how long a block token is good for, and TokenKeyPeriod how long one key signs them.
	TokenLife      time.Duration `msgpack:"token_life"`
	TokenKeyPeriod time.Duration `msgpack:"token_key_period"`
	// Umask is for the clients that have none of their own.
	Umask Umask `msgpack:"umask,omitempty" level:"2"`
	// CodeMinSize is the least length of a block that is coded. 0 is 1 MiB.
	CodeMinSize int64 `msgpack:"code_min_size,omitempty" level:"2"`
}

// LeastCodedLength is CodeMinSize, or its default.
func (p *Policy) LeastCodedLength() int64 { return cmp.Or(p.CodeMinSize, 1<<20) }

// DefaultPolicy is the policy of a cluster formatted without settings.
func DefaultPolicy() Policy {
	return Policy{
		BlockSize:         128 << 20,
		Replication:       3,
		Heartbeat:         3 * time.Second,
		LateAfter:         30 * time.Second,
		DeadAfter:         10*time.Minute + 30*time.Second,
		LeaseSoft:         time.Minute,
		LeaseHard:         5 * time.Minute,
		SafeModeThreshold: 0.999,
		CheckpointPeriod:  time.Hour,
		CheckpointTxns:    1_000_000,
		RetainTxns:        1_000_000,
		ScanPeriod:        168 * time.Hour,
		TrashPeriod:       72 * time.Hour,
		BlockTransfer:     TransferTLS,
		Placement:         PlacementDefault,
		RepairBandwidth:   256 << 20,
		BalancerBandwidth: 128 << 20,
		TokenLife:         time.Hour,
		TokenKeyPeriod:    24 * time.Hour,
	}
}

// Check returns an Invalid error that names the first setting out of range.
func (p Policy) Check() error {
	if err := CheckLayout(p.BlockSize, p.Replication); err != nil {
		return err
	}
	for _, rule := range []struct {
		holds bool
		text  string
	}{
		{p.Heartbeat >= 10*time.Millisecond, "heartbeat must be at least 10ms"},
		{p.LateAfter > p.Heartbeat, "late_after must be longer than heartbeat"},
		{p.DeadAfter >= p.LateAfter, "dead_after must be at least late_after"},
		{p.LeaseSoft >= 100*time.Millisecond, "lease_soft must be at least 100ms"},
		{p.LeaseHard >= p.LeaseSoft, "lease_hard must be at least lease_soft"},
		{p.SafeModeThreshold >= 0 && p.SafeModeThreshold <= 1, "safemode_threshold must be from 0 to 1"},
		{p.CheckpointPeriod > 0, "checkpoint_period must be above zero"},
		{p.CheckpointTxns > 0, "checkpoint_txns must be above zero"},
		{p.RetainTxns >= 0, "retain_txns must not be negative"},
		{p.ScanPeriod > 0, "scan_period must be above zero"},
		{p.TrashPeriod >= 0, "trash_period must not be negative"},
		{p.CodeMinSize >= 0, "code_min_size must not be negative"},
		{p.TokenLife >= 100*time.Millisecond, "token_life must be at least 100ms"},
		{p.TokenKeyPeriod >= p.TokenLife && p.TokenKeyPeriod/4 >= p.Heartbeat, "token_key_period must be at least token_life, and four heartbeats"},
		{p.BlockTransfer == TransferTLS || p.BlockTransfer == TransferPlain, "block_transfer must be tls or plain"},
		{p.BalancerBandwidth == 0 || p.BalancerBandwidth >= 1024, "balancer_bandwidth must be at least 1KiB, or 0 for no limit"},
		{p.RepairBandwidth == 0 || p.RepairBandwidth >= 1024, "repair_bandwidth must be at least 1KiB, or 0 for no limit"},
	} {
		if !rule.holds {
			return Invalid.Errorf("%s", rule.text)
		}
	}
	return cmp.Or(p.Placement.Check(), p.Umask.CheckSetting())
}

// CheckLayout returns an Invalid error unless a file may have this block size and replication.
func CheckLayout(blockSize int64, replication int) error {
	if blockSize < MinBlockSize || blockSize > MaxBlockSize {
		return Invalid.Errorf("block_size must be from 1MiB to 4GiB, not %d bytes", blockSize)
	}
	return CheckReplication(replication)
}

// CheckReplication returns an Invalid error unless a file may have this replication.
func CheckReplication(replication int) error {
	if replication < 1 || replication > MaxReplication {
		return Invalid.Errorf("replication must be from 1 to %d, not %d", MaxReplication, replication)
	}
	return nil
}

// settings yields each setting's key, and its field of Policy.
func settings(yield func(string, reflect.StructField) bool) {
	for field := range reflect.TypeFor[Policy]().Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("msgpack"), ","); !yield(key, field) {
			return
		}
	}
}

func (p *Policy) value(field reflect.StructField) reflect.Value {
	return reflect.ValueOf(p).Elem().FieldByIndex(field.Index)
}

// PolicyKeys lists the settings that a level has.
func PolicyKeys(level Level) (keys []string) {
	for key, field := range settings {
		if FieldLevel(field) <= level {
			keys = append(keys, key)
		}
	}
	return keys
}

// With returns p with the named settings taken from other. An unknown key is an Invalid error.
func (p Policy) With(other Policy, keys []string) (Policy, error) {
	known := maps.Collect(settings)
	for _, key := range keys {
		field, ok := known[key]
		if !ok {
			return p, Invalid.Errorf("the cluster has no setting %.40q", key)
		}
		p.value(field).Set(other.value(field))
	}
	return p, nil
}

// ChangesFrom describes each setting in which p differs from before.
func (p Policy) ChangesFrom(before Policy) (changes []string) {
	for key, field := range settings {
		if was, is := before.value(field), p.value(field); !is.Equal(was) {
			changes = append(changes, fmt.Sprintf("%s went from %v to %v", key, was, is))
		}
	}
	return changes
}
