package namenode

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"dfsctl/wire"
)

func TestABusyUserLeavesSlotsForOthersAndACrowdForAdministrators(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var all admission
		flood := func(name string) {
			for range 3 * slotsEach() {
				go all.admit(t.Context(), &wire.Identity{Name: name, Role: wire.RoleUser}, func() error { <-t.Context().Done(); return nil }) //nolint:errcheck // it ends with the test
			}
			synctest.Wait()
		}
		want := func(name string, role wire.Role, kind wire.Kind) {
			t.Helper()
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			if err := all.admit(ctx, &wire.Identity{Name: name, Role: role}, func() error { return nil }); wire.KindOf(err) != kind {
				t.Errorf("%s got %v", name, err)
			}
		}
		flood("ann")
		want("ann", wire.RoleUser, wire.Overloaded)
		want("bob", wire.RoleUser, "")
		for i := range 5 {
			flood(fmt.Sprint("user", i))
		}
		want("bob", wire.RoleUser, wire.Overloaded)
		want("root", wire.RoleAdmin, "")
	})
}
