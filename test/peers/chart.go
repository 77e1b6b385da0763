//go:build ignore

// Chart draws the rounds of `dfsctl bench sizes` and of its peers as an SVG picture. It reads the lines that
// compare records, "SYSTEM WAY NAME VALUE UNIT", and shows the best round of each.
//
//	go run chart.go <ROUNDS >PICTURE
package main

import (
	"bufio"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
)

const (
	width, height = 360, 200 // of a panel
	left, top     = 56, 64
	gapX, gapY    = 64, 72
	steps         = 18
)

var systems = []struct{ name, label, colour string }{
	{"dfsctl", "dfsctl, with TLS", "#0969da"}, {"seaweedfs", "SeaweedFS", "#bf8700"}, {"moosefs", "MooseFS", "#8250df"},
}

// curve is MiB a second by the smallest size of a step, in KiB.
type curve map[int]float64

func main() {
	panels := map[string]map[string]curve{}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var system, way, work string
		var threads, kib int
		var value float64
		line := strings.Replace(strings.Replace(lines.Text(), " write-", " Writing ", 1), " read-", " Reading ", 1)
		if _, err := fmt.Sscanf(line, "%s %s %s %dt-%dk %f", &system, &way, &work, &threads, &kib, &value); err != nil || way != "-" {
			continue
		}
		title := panelTitle(work, threads)
		if panels[title] == nil {
			panels[title] = map[string]curve{}
		}
		if panels[title][system] == nil {
			panels[title][system] = curve{}
		}
		panels[title][system][kib] = max(panels[title][system][kib], value)
	}
	fmt.Printf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="11" fill="#333">`+"\n",
		left+2*width+gapX+24, top+2*height+gapY+44)
	fmt.Println(`<rect width="100%" height="100%" fill="#fff"/>`)
	for i, s := range systems {
		fmt.Printf(`<text x="%d" y="22" font-size="13" font-weight="bold" fill="%s">— %s</text>`+"\n", left+i*170, s.colour, s.label)
	}
	for row, work := range []string{"Writing", "Reading"} {
		for column, threads := range []int{1, 16} {
			title := panelTitle(work, threads)
			fmt.Printf(`<g transform="translate(%d %d)">`+"\n", left+column*(width+gapX), top+row*(height+gapY))
			draw(title, panels[title])
			fmt.Println("</g>")
		}
	}
	fmt.Println("</svg>")
}

func panelTitle(work string, threads int) string {
	return strings.Replace(fmt.Sprintf("%s with %d threads, MiB/s", work, threads), "1 threads", "one thread", 1)
}

// draw uses logarithmic axes, so that a ratio is the same distance everywhere.
func draw(title string, curves map[string]curve) {
	lowest, highest := 0.0, 1.0 // powers of ten
	for _, c := range curves {
		for _, value := range c {
			lowest, highest = min(lowest, math.Floor(math.Log10(value))), max(highest, math.Log10(value)+0.05)
		}
	}
	y := func(power float64) float64 { return height * (highest - power) / (highest - lowest) }
	fmt.Printf(`<text y="-10" font-size="13" font-weight="bold">%s</text>`+"\n", title)
	for power := lowest; power <= highest; power++ {
		fmt.Printf(`<path d="M0 %.0fH%d" stroke="#ddd"/><text x="-6" y="%.0f" text-anchor="end">%g</text>`+"\n", y(power), width, y(power)+4, math.Pow(10, power))
	}
	for step, label := range []string{"1 KiB", "8 KiB", "64 KiB", "512 KiB", "4 MiB", "32 MiB", "256 MiB"} {
		x := 3 * step * width / steps
		fmt.Printf(`<path d="M%d 0V%d" stroke="#ddd"/><text x="%d" y="%d" text-anchor="middle">%s</text>`+"\n", x, height, x, height+16, label)
	}
	for _, s := range systems {
		var points []string
		for _, kib := range slices.Sorted(maps.Keys(curves[s.name])) {
			points = append(points, fmt.Sprintf("%.0f,%.1f", (math.Log2(float64(kib))+0.5)*width/steps, y(math.Log10(curves[s.name][kib]))))
		}
		fmt.Printf(`<polyline points="%s" fill="none" stroke="%s" stroke-width="2"/>`+"\n", strings.Join(points, " "), s.colour)
	}
}
