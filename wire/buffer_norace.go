//go:build !race

package wire

const spoilReleased = false
