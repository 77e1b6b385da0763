package namespace

import (
	"slices"

	"dfsctl/wire"
)

// Edits of whom and what the cluster trusts.
var (
	Revoke = define("revoke", (*txn).revoke)
	// RotateKeys adds a key for block tokens. The NameNode draws it.
	RotateKeys = define("rotate_keys", (*txn).rotateKeys)
)

func (t *txn) revoke(r *wire.RevokeRequest) error {
	revoked := slices.DeleteFunc(t.Settings.Revoked.With(r.Revocation), func(r wire.Revocation) bool { return r.Spent(t.now) })
	if len(revoked) > wire.MaxRevocations {
		return wire.NoSpace.Errorf("%d names are revoked already, which is the most; each frees its place when its certificates have expired", wire.MaxRevocations)
	}
	t.Settings.Revoked, t.Settings.Version = revoked, t.LastEdit
	t.dropDeadTokens()
	return nil
}

func (t *txn) rotateKeys(next *wire.TokenKey) error {
	if next.ID != t.Settings.Keys.Newest().ID+1 {
		return wire.Stale.Errorf("the keys were rotated meanwhile")
	}
	t.Settings.Keys, t.Settings.Version = t.Settings.Keys.Rotated(*next), t.LastEdit
	return nil
}

// Answered reports whether a call has been applied, so that repeating it changes nothing.
func (ns *Namespace) Answered(call *wire.CallID) bool {
	s := ns.sessions[call.Session]
	if s == nil {
		return false
	}
	_, answered := s.answers[call.Seq]
	return answered
}
