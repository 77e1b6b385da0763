package namespace

import (
	"slices"

	"dfsctl/wire"
)

// RevokeAgain repeats revocations that were lost with the edits that made them.
var RevokeAgain = define("revoke_again", (*txn).revokeAgain).since(wire.Level2)

// LostRevocations are those that a DataNode has kept and this history lacks.
type LostRevocations struct {
	Revoked  []wire.Revocation `msgpack:"revoked,omitempty"`
	Tokens   []wire.TokenID    `msgpack:"tokens,omitempty"`
	Removals wire.Memberships  `msgpack:"removals,omitempty"`
}

func (t *txn) revokeAgain(r *LostRevocations) error {
	t.Settings.Revoked, t.Settings.Version = t.Settings.Revoked.With(r.Revoked...), t.LastEdit
	for _, id := range r.Tokens {
		if at, found := t.findToken(id); found {
			t.Tokens = slices.Delete(t.Tokens, at, at+1)
		}
	}
	t.dropDeadTokens()
	t.removeAgain(r.Removals)
	return nil
}

// RevocationsVersion changes whenever something is revoked. Members may differ in it.
func (ns *Namespace) RevocationsVersion() wire.TxID {
	return max(ns.Settings.Version, ns.tokenRevoked, ns.groupsChanged)
}

// RevocationRecord returns what is revoked at this point in the history, whose date is now.
func (ns *Namespace) RevocationRecord(cluster wire.ClusterID, now wire.Time) *wire.RevocationRecord {
	record := &wire.RevocationRecord{Cluster: cluster, Mark: ns.Mark(), Time: max(now, ns.now), Revoked: ns.Settings.Revoked, Removals: ns.removals()}
	for i := range ns.Tokens {
		record.Tokens = append(record.Tokens, ns.Tokens[i].ID)
	}
	return record
}

// mayLack reports whether a record is to be believed, and is from a point that this history has not passed.
func (ns *Namespace) mayLack(record *wire.RevocationRecord, signer wire.Identity) bool {
	return !ns.passed(record.Mark) && !ns.Settings.Revoked.EndsHolder(signer)
}

// LostRetirements returns the authorities that a record has retired and this history has not.
func (ns *Namespace) LostRetirements(record *wire.RevocationRecord, signer wire.Identity) (lost []wire.AuthorityID) {
	if !ns.mayLack(record, signer) {
		return nil
	}
	for _, r := range record.Revoked {
		if id, retires := r.Retired(); retires && !ns.Settings.Revoked.Retires(id) {
			lost = append(lost, id)
		}
	}
	return lost
}

// LostRevocations returns a batch of what else a record has revoked and this history has not, or nil.
func (ns *Namespace) LostRevocations(record *wire.RevocationRecord, signer wire.Identity, now wire.Time) *LostRevocations {
	const batch = 1024
	if !ns.mayLack(record, signer) {
		return nil
	}
	var lost LostRevocations
	for _, r := range record.Revoked {
		if _, retires := r.Retired(); !retires && len(lost.Revoked) < batch && !r.Spent(now) && !ns.Settings.Revoked.Ends(r.Name, r.Through) {
			lost.Revoked = append(lost.Revoked, r)
		}
	}
	for i := range ns.Tokens {
		token := &ns.Tokens[i]
		if _, listed := slices.BinarySearch(record.Tokens, token.ID); len(lost.Tokens) < batch && !listed && token.Issued <= record.Time {
			lost.Tokens = append(lost.Tokens, token.ID)
		}
	}
	if lost.Removals = ns.lostRemovals(record.Removals, batch); len(lost.Revoked)+len(lost.Tokens)+len(lost.Removals) == 0 {
		return nil
	}
	return &lost
}
