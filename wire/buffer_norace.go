//go:build !race

package wire

func spoil([]byte) {}
