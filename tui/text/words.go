package text

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"dfsctl/wire"
)

// Size rounds a number of bytes for people: "1.5 GiB".
func Size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

// Number groups a number's digits for people: "31,200".
func Number(n int64) string { return humanize.Comma(n) }

// Count writes a number with its noun: "1 file", "31,200 files".
func Count[N int | int64](n N, noun string) string {
	return Number(int64(n)) + " " + english.PluralWord(int(n), noun, "")
}

// Names lists names for people: "dn1, dn2".
func Names[Name ~string](names []Name) string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = string(name)
	}
	return strings.Join(texts, ", ")
}

// SomeNames is Names for a list that may be long. It names the first ten, and counts the rest.
func SomeNames[Name ~string](names []Name) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", Names(names[:most]), len(names)-most)
	}
	return Names(names)
}

// Capitalize makes words, which must not be empty, the start of a sentence.
func Capitalize(words string) string { return strings.ToUpper(words[:1]) + words[1:] }

// Age rounds a duration down to its largest unit: "42s", "14m", "5h", "3d".
func Age(d time.Duration) string {
	switch {
	case d < 100*time.Second:
		return fmt.Sprintf("%ds", max(d, 0)/time.Second)
	case d < 100*time.Minute:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 2*day:
		return fmt.Sprintf("%dh", d/time.Hour)
	}
	return fmt.Sprintf("%dd", d/day)
}

// Consequence says what the cluster's state means for those who use it.
func Consequence(status wire.ClusterStatus) string {
	reads := "All files are readable."
	if lost := status.Blocks.Missing + status.Blocks.Corrupt + status.Blocks.Unreachable - status.LostInTrash; lost > 0 {
		reads = Count(lost, "block") + " cannot be read."
	} else if status.InSafeModeFor(wire.SafeModeUnconfirmed) {
		reads = "The metadata is not yet confirmed, so reads may wait or show old files."
	} else if status.Recounting && status.Nodes.Late+status.Nodes.Dead > 0 {
		reads = "Blocks are being recounted, so some files may turn out to be unreadable."
	}
	switch {
	case len(status.Problems) == 0:
		return "All files are readable and writes work."
	case status.InSafeModeFor(wire.SafeModeRollback):
		reads = "The metadata was rolled back, so nothing can be read or changed."
	case len(status.SafeMode) > 0:
		reads += " Safe mode is on, so nothing can be changed."
	case status.HasProblem(wire.CodeCannotWrite):
		reads += " Writes fail."
	case status.HasProblem(wire.CodeMemoryLow):
		reads += " New files are refused."
	}
	return Count(len(status.Problems), "problem") + ". " + reads
}

// Pace continues a phrase about what is left to copy: ", at 40 MiB/s, about 3m left". It is empty while nothing moves.
func Pace(pace wire.Pace) string {
	if pace.SecondsLeft == 0 {
		return ""
	}
	return fmt.Sprintf(", at %s/s, about %s left", Size(pace.Rate), Age(time.Duration(pace.SecondsLeft)*time.Second))
}

// VolumeDrain says what is left on a volume that is being emptied.
func VolumeDrain(drain wire.Drain) string {
	left := fmt.Sprintf("%s (%s) to go%s", Count(drain.Blocks, "replica"), Size(drain.Bytes), Pace(drain.Pace))
	if drain.Obstacle != "" {
		return left + ", held up: " + drain.Obstacle
	}
	return left
}

// Repair says how far repair and drains have got.
func Repair(progress wire.RepairProgress) string {
	if progress.Obstacle != "" {
		return Count(progress.Blocks, "block") + " to copy, held up"
	}
	return Count(progress.Blocks, "block") + " to copy" + Pace(progress.Pace)
}

// Recovered says what came of recovering a file's lease.
func Recovered(path string, reply wire.RecoverLeaseReply) string {
	if reply.WasOpen {
		return fmt.Sprintf("Closed %s at %d bytes", path, reply.Size)
	}
	return fmt.Sprintf("%s was closed already, at %d bytes", path, reply.Size)
}
