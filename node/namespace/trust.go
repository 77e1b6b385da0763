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
	// RetireAuthority ends all that an authority has signed, and all the tokens that its holders could have made.
	RetireAuthority = define("retire_authority", (*txn).retireAuthority).since(wire.Level2)
)

// Retirement names an authority. Key takes the place of all keys for block tokens, since any DataNode's
// certificate could fetch those. The edit numbers it.
type Retirement struct {
	Authority wire.AuthorityID `msgpack:"authority"`
	Key       wire.TokenKey    `msgpack:"key"`
}

func (t *txn) retireAuthority(r *Retirement) error {
	if t.Settings.Revoked.Retires(r.Authority) {
		return nil
	}
	r.Key.ID = t.Settings.Keys.Newest().ID + 1
	t.Settings.Revoked, t.Settings.Keys, t.Settings.Version = t.Settings.Revoked.With(r.Authority.Retirement()), wire.TokenKeys{r.Key}, t.LastEdit
	t.dropDeadTokens()
	return nil
}

// RetireOffline is RetireAuthority for metadata that is being restored, before any node has it.
func (ns *Namespace) RetireOffline(r *Retirement) { _ = (&txn{Namespace: ns}).retireAuthority(r) } // it refuses nothing

// TokensEndingWith lists the access tokens that work now, and would end if an authority were retired.
func (ns *Namespace) TokensEndingWith(authority wire.AuthorityID, now wire.Time) (ids []wire.TokenID) {
	retired := wire.Revocations{authority.Retirement()}
	for i := range ns.Tokens {
		if token := &ns.Tokens[i]; token.Expires > now && token.endedBy(retired) {
			ids = append(ids, token.ID)
		}
	}
	return ids
}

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
