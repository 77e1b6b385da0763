package progress

import (
	"fmt"
	"math"
	"strings"
	"time"

	"dfsctl/tui/text"
)

// Unit spells an amount of work.
type Unit func(amount int64) string

// reading is a meter's state at one moment.
type reading struct {
	elapsed         time.Duration
	known           bool // whether total and allFiles are final
	done, total     int64
	files, allFiles int64
}

// describe spells now, with the rate since earlier.
func describe(earlier, now reading, unit Unit) string {
	rate := float64(now.done-earlier.done) / (now.elapsed - earlier.elapsed).Seconds()
	amount, files := unit(now.done), text.Number(now.files)
	if now.known && now.total > 0 {
		amount = fmt.Sprintf("%s  %s of %s", bar(float64(now.done)/float64(now.total)), amount, unit(now.total))
		files += "/" + text.Number(now.allFiles)
	}
	parts := []string{amount, unit(max(int64(rate), 0)) + "/s"}
	if now.known && rate > 0 && now.done < now.total {
		const longest = 1000 * time.Hour
		seconds := min(math.Ceil(float64(now.total-now.done)/rate), longest.Seconds())
		parts = append(parts, (time.Duration(seconds)*time.Second).String()+" left")
	}
	if now.allFiles > 1 {
		parts = append(parts, files+" files")
	}
	return strings.Join(parts, "  ")
}

func bar(share float64) string {
	const width = 10
	share = min(max(share, 0), 1)
	filled := int(share * width)
	return fmt.Sprintf("[%-*s] %3d%%", width, strings.Repeat("=", filled), int(share*100))
}
