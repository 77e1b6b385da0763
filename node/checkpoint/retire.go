package checkpoint

import (
	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// Retire retires an authority in the source, and reports whether that was still to be done.
func (s *Source) Retire(authority wire.AuthorityID) bool {
	lacked := !s.ns.Settings.Revoked.Retires(authority)
	s.ns.RetireOffline(&namespace.Retirement{Authority: authority, Key: wire.NewTokenKey(0)})
	return lacked
}
