package daemon

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"dfsctl/cli/shell"
)

// hungDisk blocks every write until it is closed.
type hungDisk chan struct{}

func (d hungDisk) Write(p []byte) (int, error) {
	<-d
	return len(p), nil
}

func TestAStuckNodeExitsSoonAfterItsSignal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := make(hungDisk)
		defer close(disk)
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		began := time.Now()
		err := abandonIfStuck(ctx, slog.New(slog.NewTextHandler(disk, nil)), stopTimeout, func() error {
			_, err := disk.Write(nil)
			return err
		})
		if late := time.Since(began) - time.Hour; !errors.Is(err, shell.ExitFailed) || late < time.Second || late > 6*time.Second {
			t.Errorf("ended %v after the signal, with %v", late, err)
		}
	})
}
