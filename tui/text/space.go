package text

import (
	"fmt"
	"strings"

	"dfsctl/wire"
)

// Bar draws a share from 0 to 1 in ASCII, as in "[###.....]".
func Bar(share float64, width int) string {
	marks := int(min(max(share, 0), 1)*float64(width) + 0.5)
	return "[" + strings.Repeat("#", marks) + strings.Repeat(".", width-marks) + "]"
}

// Space says in one line how full a cluster or a node is.
func Space(space wire.Space) string {
	full := min(max(space.Full(), 0), 1)
	return fmt.Sprintf("%s %.0f%% full: %s stored, %s free of %s", Bar(full, 20), 100*full, Size(space.Used), Size(space.Available), Size(space.Capacity))
}

// UsedShare draws the used share of a capacity, which is what the balancer evens out.
func UsedShare(used, capacity int64) string {
	share := min(max(float64(used)/float64(max(capacity, 1)), 0), 1)
	return fmt.Sprintf("%s %5.1f%%", Bar(share, 16), 100*share)
}

// SharedDisk warns of a volume that was adopted on the file system of another.
func SharedDisk(dir, other string) string {
	return dir + " is on the same file system as " + other + ". If its disk is not mounted, run `dfsctl node drain-volume` before you mount it"
}
