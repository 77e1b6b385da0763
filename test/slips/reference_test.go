package slips

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

type rights struct {
	owner, group string
	mode         wire.Mode
}

func (r rights) attributes() wire.Attributes {
	return wire.Attributes{Owner: r.owner, Group: r.group, Mode: &r.mode}
}

// reference is a cluster that tells whom an entry would let in if nothing stood above it, so that the test
// needs no copy of the permission rules. All seeds share it.
type reference struct {
	clients map[string]*client.Client
	mu      sync.Mutex
	made    map[string]bool
}

func newReference(t *testing.T) *reference {
	_, clients := startCluster(t)
	return &reference{clients: clients, made: map[string]bool{}}
}

// admits reports whether a user could read a file with e's rights, or an open file in a directory with them.
func (w *world) admits(e *entry, user string) bool {
	r, ctx := w.reference, w.t.Context()
	double := fmt.Sprintf("/%s-%s-%o-%t-%x", e.Owner, e.Group, e.Mode, e.Dir, sha256.Sum256([]byte(e.acl.String())))
	file := double
	if e.Dir {
		file += "/file"
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.made[double] {
		_, err := r.clients[admin].Put(ctx, file, strings.NewReader(""), client.CreateOptions{})
		w.must(err)
		attributes := rights{e.Owner, e.Group, e.Mode}.attributes()
		attributes.ACL = &e.acl
		w.must(r.clients[admin].SetAttributes(ctx, double, attributes))
		r.made[double] = true
	}
	_, _, err := r.clients[user].Locations(ctx, file)
	if !errors.Is(err, wire.Denied) {
		w.must(err)
	}
	return err == nil
}
