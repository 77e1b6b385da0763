package disk

import "golang.org/x/sys/unix"

// StartSync does nothing: macOS has no call for it.
func (osFile) StartSync(_, _ int64) {}

// Evict does nothing, for the same reason.
func (osFile) Evict(_, _ int64) {}

func blockSize(stat *unix.Statfs_t) int64 { return int64(stat.Bsize) }
