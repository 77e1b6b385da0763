// Package people finds out which users there are, and which groups they are in.
package people

import (
	"errors"
	"slices"
	"time"

	"dfsctl/cli/internal/authority"
	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// Recorded lists those to whom an authority has issued certificates. If a is nil, it
// asks the one beside the caller's credentials, and lists nobody if there is none.
func Recorded(j *shell.Job, a *authority.Folder) ([]wire.Holder, error) {
	if a == nil {
		conf, err := j.Settings("credentials")
		if err != nil {
			return nil, err
		}
		var found bool
		if a, found = authority.Beside(conf.Credentials); !found {
			return nil, nil
		}
	}
	return a.Issued()
}

// InCluster lists the caller, those who hold or have issued tokens and, if asked, those who own a home.
func InCluster(j *shell.Job, withHomes bool) (names []string, err error) {
	caller, err := j.User()
	if err != nil {
		return nil, err
	}
	names = append(names, caller)
	for token, err := range j.DFS.Tokens(j.Ctx) {
		if err != nil {
			return nil, err
		}
		names = append(names, token.User, token.Issuer)
	}
	if !withHomes {
		return names, nil
	}
	for home, err := range j.DFS.List(j.Ctx, "/user") {
		if errors.Is(err, wire.NotFound) {
			break
		} else if err != nil {
			return nil, err
		}
		names = append(names, home.Owner)
	}
	return names, nil
}

// Groups is what an administrator can learn of who is in which group.
type Groups struct {
	// Kept is what the cluster keeps.
	Kept wire.Memberships
	// Certified has every user in the authority's record, with the groups of those certificates that still
	// work. It is empty if the record is not at hand.
	Certified map[string][]string
	// Tokens has, by user, the groups that tokens give now.
	Tokens map[string][]string
}

// ReadGroups asks the cluster, and the authority as Recorded does.
func ReadGroups(j *shell.Job, a *authority.Folder) (*Groups, error) {
	g := &Groups{Certified: map[string][]string{}, Tokens: map[string][]string{}}
	var err error
	if g.Kept, err = j.DFS.Memberships(j.Ctx); err != nil {
		return nil, err
	}
	list, err := client.Query(j.Ctx, j.DFS, wire.ListRevocations, &wire.Empty{})
	if err != nil {
		return nil, err
	}
	for token, err := range j.DFS.Tokens(j.Ctx) {
		if err != nil {
			return nil, err
		}
		g.Tokens[token.User] = union(g.Tokens[token.User], token.Groups)
	}
	holders, err := Recorded(j, a)
	for _, h := range holders {
		if !wire.Users.Admits(h.Identity) {
			continue
		}
		if time.Now().After(h.Expires) || list.Revoked.Ends(h.Name, h.Serial) {
			h.Groups = nil
		}
		g.Certified[h.Name] = union(g.Certified[h.Name], h.Groups)
	}
	return g, err
}

// Of returns, in order, the groups that a user is in by any certificate or token, as far as is known.
func (g *Groups) Of(user string) []string {
	return union(g.Kept.Groups(user, g.Certified[user]), g.Tokens[user])
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
