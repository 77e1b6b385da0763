package blockstore

import (
	"strings"
	"syscall"
	"testing"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

func TestReplicaIsNotTakenForVanishedWhenItsNameCannotBeLookedUp(t *testing.T) {
	for _, failure := range []error{syscall.EIO, syscall.ENOMEM} {
		bubble(t, 1, func(t *testing.T, r *rig) {
			w, block := r.begin(1, large), blockOf(1, wire.FirstStamp, large)
			must(t, w.Sync())
			r.fake.SetHook(func(op disk.Op, path string) error {
				if op == disk.OpStat && strings.Contains(path, writingDir) {
					return failure
				}
				return nil
			})
			_, _ = r.Verify(block, nil) // any verdict will do that keeps the bytes
			r.fake.SetHook(nil)
			w.Close()
			r.wantBytes(block)
		})
	}
}
