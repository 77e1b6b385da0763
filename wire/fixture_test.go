package wire

import (
	"errors"
	"testing"
)

var (
	alice = Identity{Name: "alice", Role: RoleUser, Groups: []string{"staff"}}
	dn1   = Identity{Name: "dn1", Role: RoleDataNode}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantKind(t *testing.T, err error, kind Kind) {
	t.Helper()
	if KindOf(err) != kind || !errors.Is(err, kind) {
		t.Fatalf("got error %v of kind %q, want kind %q", err, string(KindOf(err)), string(kind))
	}
}
