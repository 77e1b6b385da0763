package text

import (
	"fmt"
	"strings"
	"time"

	"dfsctl/wire"
)

// StorageField spells one field's value.
func StorageField(s wire.Storage, field wire.StorageFields) string {
	switch field {
	case wire.StorageReplication:
		return fmt.Sprint(s.Replication)
	case wire.StorageCode:
		return s.Code.String()
	case wire.StorageAfter:
		return exactAge(s.After)
	default:
		return string(s.Tier.OrDefault())
	}
}

// Storage words what is in force in a directory.
func Storage(s wire.Storage) string {
	var goals []string
	if !s.Code.IsZero() {
		goals = append(goals, "coded as "+s.Code.String())
	}
	if s.Tier.OrDefault() != wire.DefaultTier {
		goals = append(goals, "kept on the tier "+string(s.Tier))
	}
	words := "new files get " + copies(s.Replication)
	if len(goals) > 0 {
		if words += "; blocks are " + strings.Join(goals, " and "); s.After > 0 {
			words += " once they are " + exactAge(s.After) + " old"
		}
	}
	return words
}

// exactAge writes whole days as days.
func exactAge(d time.Duration) string {
	if d > 0 && d%day == 0 {
		return fmt.Sprintf("%dd", d/day)
	}
	return FormatDuration(d)
}

func copies(n int) string {
	if n == 1 {
		return "1 copy"
	}
	return fmt.Sprint(n, " copies")
}

var holdups = map[wire.Holdup]string{
	wire.Waiting:       "waiting to be coded, copied or moved",
	wire.Unhealthy:     "waiting for repair, or for DataNodes to come back",
	wire.TooFewNodes:   "too few DataNodes for the code",
	wire.TooFewRacks:   "too few racks for the code to survive the loss of one",
	wire.NoRoom:        "too few DataNodes have room for them; free some space, or add DataNodes",
	wire.NoTier:        "no DataNode has the tier",
	wire.TooYoung:      "younger than the rule's age",
	wire.TooSmall:      "smaller than code_min_size, so kept as copies",
	wire.TooManyCopies: "kept as copies, which survive more failures than the code; to code them, set the code again",
	wire.TooFewCopies:  "kept as they are coded, because their replication is below that of new files there; to convert them, raise it with `dfsctl setrep`",
	wire.Shared:        "left as they are, because a snapshot or another file has them too and the rule would make them less safe",
	wire.BeingWritten:  "still being written",
}

// Holdup explains why some blocks are not stored as their rule says.
func Holdup(h wire.Holdup) string {
	if words, known := holdups[h]; known {
		return words
	}
	return string(h)
}

// Blocks words a number of blocks and their size.
func Blocks(count, bytes int64) string {
	return fmt.Sprintf("%s (%s)", Count(count, "block"), Size(bytes))
}

// StorageCounts words the cluster's figures.
func StorageCounts(c wire.StorageCounts) string {
	return fmt.Sprintf("%s, %s, %s to convert", Count(c.Rules, "rule"), Count(c.CodedBlocks, "coded block"), Number(c.Converting))
}

// StorageFigures words a survey, as rows of a name and a value.
func StorageFigures(s wire.StorageSurvey) [][]string {
	stored := Size(s.Stored)
	if s.Bytes > 0 {
		stored += fmt.Sprintf(", %.2f times their size", float64(s.Stored)/float64(s.Bytes))
	}
	saved := Size(s.Saved)
	if s.Saved < 0 {
		saved = "nothing: the fragments take " + Size(-s.Saved) + " more than the copies did"
	}
	left := "nothing"
	if blocks, bytes := s.Sum(func(h wire.Holdup) bool { return h.Pending() || h.Blocking() }); blocks > 0 {
		left = Blocks(blocks, bytes)
	}
	return [][]string{
		{"Files", fmt.Sprintf("%s, in %s", Number(s.Files), Blocks(s.Blocks, s.Bytes))},
		{"Stored", stored}, {"Coded", Blocks(s.CodedBlocks, s.CodedBytes)}, {"Saved", saved}, {"Left", left},
	}
}
