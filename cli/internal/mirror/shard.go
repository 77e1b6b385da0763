package mirror

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

const maxShards = 10_000

// Shard is one of several parts into which a tree's files are dealt by their paths. Directories are in every
// shard, so none deletes one: another may have put something there. The zero value is the whole tree.
type Shard struct{ number, of uint64 }

// ErrNeedsWhole is about a directory that has, or is to get, the name of something else.
var ErrNeedsWhole = errors.New("it is a directory on one side only, and a run with --shard cannot replace it; run sync with --delete and without --shard")

// Set reads a shard such as 2/8.
func (s *Shard) Set(typed string) error {
	first, second, _ := strings.Cut(typed, "/")
	number, numberErr := strconv.ParseUint(first, 10, 64)
	of, err := strconv.ParseUint(second, 10, 64)
	if numberErr != nil || err != nil || number < 1 || number > of || of > maxShards {
		return fmt.Errorf("write 2/8 for the second of eight shards, which count from 1 and are at most %d", maxShards)
	}
	*s = Shard{number, of}
	return nil
}

// String is empty for the whole tree.
func (s Shard) String() string {
	if !s.IsPart() {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.number, s.of)
}

// IsPart reports whether there are other shards.
func (s Shard) IsPart() bool { return s.of > 1 }

// has takes a path from the top of the tree. Hosts must agree on the answer, whatever their releases.
func (s Shard) has(inside string) bool {
	if !s.IsPart() {
		return true
	}
	hash := sha256.Sum256([]byte(inside))
	return binary.BigEndian.Uint64(hash[:])%s.of == s.number-1
}

// isForOthers reports whether x is left to other shards. What looks like a leftover may be a copy of theirs that is under way.
// A new file that cannot be read is in every shard, since it may be the new name of what any of them would delete.
func (p *planning) isForOthers(x *pair) bool {
	if x.source.Unreadable != "" && !x.target.exists {
		return false
	}
	return p.Shard.IsPart() && (p.isLeftover(x) || !x.source.Dir && !x.target.Dir && !p.Shard.has(p.inside(x.target.Path)))
}
