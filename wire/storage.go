package wire

import (
	"cmp"
	"fmt"
	"math/bits"
	"strings"
	"time"

	"dfsctl/wire/pattern"
)

// Tier names a class of DataNodes, such as ssd, disk or archive.
type Tier string

// DefaultTier has the DataNodes that name no tier, and the blocks whose rule names none.
const DefaultTier Tier = "disk"

// OrDefault reads the tier of a node or a rule that may name none.
func (t Tier) OrDefault() Tier { return cmp.Or(t, DefaultTier) }

var tierName = pattern.Lazy(`^[a-z0-9][a-z0-9_-]{0,31}$`)

// ParseTier reads a tier's name in any letter case.
func ParseTier(text string) (Tier, error) {
	tier := Tier(strings.ToLower(strings.TrimSpace(text)))
	return tier, tier.Check()
}

// Check returns an Invalid error unless t can name a tier.
func (t Tier) Check() error {
	if !tierName().MatchString(string(t)) {
		return Invalid.Errorf("a tier is a word of up to 32 lower-case letters, digits, dashes and underscores, such as ssd, not %.40q", t)
	}
	if t == "none" || t == "default" { // which would be taken for a tier that no node has
		return Invalid.Errorf("no tier can be named %s; the default tier is %s", t, DefaultTier)
	}
	return nil
}

// MaxStorageAge bounds Storage.After.
const MaxStorageAge = 100 * 366 * 24 * time.Hour

// Storage says how the files below a directory are stored. The zero value is copies, as the cluster makes them.
type Storage struct {
	// Replication is that of new files whose writer asks for none.
	Replication int         `msgpack:"replication,omitempty"`
	Code        ErasureCode `msgpack:"code,omitempty"`
	// MaxCopies, if not 0, keeps Code from a block that has more copies. It is set and inherited with Code.
	MaxCopies int `msgpack:"max_copies,omitempty"`
	// After is the age from which Code and Tier apply to a block.
	After time.Duration `msgpack:"after,omitempty"`
	Tier  Tier          `msgpack:"tier,omitempty"`
}

// StorageFields is a set of the parts of Storage, each of which is inherited on its own.
type StorageFields uint8

// The parts of Storage.
const (
	StorageReplication StorageFields = 1 << iota
	StorageCode
	StorageAfter
	StorageTier
	AllStorageFields StorageFields = 1<<iota - 1
)

var storageFieldNames = [...]string{"replication", "code", "after", "tier"}

// Each yields the fields in the set.
func (f StorageFields) Each(yield func(StorageFields) bool) {
	for i := range storageFieldNames {
		if f&(1<<i) != 0 && !yield(1<<i) {
			return
		}
	}
}

func (f StorageFields) String() string {
	var names []string
	for field := range f.Each {
		names = append(names, storageFieldNames[bits.TrailingZeros8(uint8(field))])
	}
	return strings.Join(names, ",")
}

// With returns s with some fields taken from other.
func (s Storage) With(other Storage, fields StorageFields) Storage {
	if fields&StorageReplication != 0 {
		s.Replication = other.Replication
	}
	if fields&StorageCode != 0 {
		s.Code, s.MaxCopies = other.Code, other.MaxCopies
	}
	if fields&StorageAfter != 0 {
		s.After = other.After
	}
	if fields&StorageTier != 0 {
		s.Tier = other.Tier
	}
	return s
}

// StorageRule is what one directory says itself. It inherits what is not among Fields. So a zero Code among them means copies.
type StorageRule struct {
	Storage `msgpack:",inline"`
	Fields  StorageFields `msgpack:"fields,omitempty"`
}

// Check returns an Invalid error unless the rule's fields are in range.
func (r StorageRule) Check() (err error) {
	s := Storage{Replication: 1, Tier: DefaultTier}.With(r.Storage, r.Fields)
	switch {
	case r.Fields&^AllStorageFields != 0:
		err = Invalid.Errorf("a storage rule has no fields %#x", r.Fields)
	case s.After < 0 || s.After > MaxStorageAge:
		err = Invalid.Errorf("a storage rule's age is from 0 to 100 years")
	case !s.Code.IsZero():
		err = cmp.Or(s.Code.Check(), CheckReplication(cmp.Or(s.MaxCopies, 1)))
	}
	return cmp.Or(err, CheckReplication(s.Replication), s.Tier.Check())
}

// Changed returns the rule without the fields in cleared, and then with those that set has.
func (r StorageRule) Changed(set StorageRule, cleared StorageFields) StorageRule {
	kept := r.Fields &^ cleared
	r = StorageRule{set.Under(Storage{}.With(r.Storage, kept)), kept | set.Fields}
	if r.Code.IsZero() {
		r.MaxCopies = 0
	}
	return r
}

// Under returns what is in force where r is the rule, and above is in force in the parent.
func (r StorageRule) Under(above Storage) Storage { return above.With(r.Storage, r.Fields) }

// Summary words the rule for a log, as in "code=6+3 tier=ssd".
func (r StorageRule) Summary() string {
	var parts []string
	for i, value := range [...]any{r.Replication, r.Code, r.After, r.Tier} {
		if r.Fields&(1<<i) != 0 {
			parts = append(parts, fmt.Sprintf("%s=%v", storageFieldNames[i], value))
		}
	}
	if r.MaxCopies != 0 {
		parts = append(parts, fmt.Sprintf("max_copies=%d", r.MaxCopies))
	}
	return strings.Join(parts, " ")
}
