package text

import (
	"math"
	"strconv"
)

// HadoopSize writes a size as Hadoop does: "512", "64 M" if that is exact, and else with decimals, as in "1.5 G".
func HadoopSize(size int64, decimals int) string {
	if size < 1024 {
		return strconv.FormatInt(size, 10)
	}
	const prefixes = sizePrefixes + "E"
	power, unit, scale := 0, int64(1024), math.Pow10(decimals)
	for ; power < len(prefixes)-1 && math.Round(float64(size)/float64(unit)*scale) >= 1024*scale; power++ {
		unit *= 1024
	}
	if size%unit == 0 {
		decimals = 0
	}
	return strconv.FormatFloat(float64(size)/float64(unit), 'f', decimals, 64) + " " + prefixes[power:power+1]
}
