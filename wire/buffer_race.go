//go:build race

package wire

// spoilReleased makes a use after Release show in tests, also where only the kernel reads the bytes.
const spoilReleased = true
