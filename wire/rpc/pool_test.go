package rpc

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/time/rate"

	"dfsctl/wire"
)

func TestAPacedHandshakeThatNobodyWaitsForHoldsUpNoOther(t *testing.T) {
	credentials := credentialsOf(nn1)
	synctest.Test(t, func(t *testing.T) {
		var dialled atomic.Int32
		pool := poolOf(t, credentials, func(context.Context, string) (net.Conn, error) {
			dialled.Add(1)
			return nil, errors.New("refused")
		})
		pool.Pace = rate.NewLimiter(1, 1)
		brief, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		for i := range 100 {
			go func() { _, _ = pool.Conn(brief, wire.Endpoint{Address: fmt.Sprint("dn", i), Role: wire.RoleDataNode}) }()
		}
		<-brief.Done()
		_, err := pool.Conn(t.Context(), wire.Endpoint{Address: "last", Role: wire.RoleDataNode})
		wantKind(t, err, wire.Unavailable)
		// The first had no wait, and the second had begun its own.
		if got := dialled.Load(); got != 3 {
			t.Errorf("%d nodes were dialled, want 3", got)
		}
	})
}
