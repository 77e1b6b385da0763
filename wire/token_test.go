package wire

import (
	"slices"
	"testing"
	"time"
)

func TestOnlyAGenuineTokenOpensAndOnlyForItsUser(t *testing.T) {
	old := TokenKeys{NewTokenKey(1)}
	keys := TokenKeys{old[0], NewTokenKey(2), NewTokenKey(3)}
	grant := Grant{User: "alice", Blocks: BlockRange{First: 1 << 60, Count: 3}, Expires: 1234, Write: 7, Length: 99, Serial: 5}
	token := keys.Sign(grant)
	if must(keys.Open(token, alice)) != grant || must(keys.Open(token, dn1)) != grant || must(keys.Open(old.Sign(grant), alice)) != grant {
		t.Error("the grant changed")
	}
	refused := func(keys TokenKeys, token Token, bearer Identity) {
		t.Helper()
		_, err := keys.Open(token, bearer)
		wantKind(t, err, BadToken)
	}
	refused(keys, token, Identity{Name: "root", Role: RoleAdmin})
	refused(old, token, alice)
	refused(TokenKeys{NewTokenKey(2)}, token, alice)
	for i := range token {
		changed := slices.Clone(token)
		changed[i] ^= 1
		refused(keys, changed, dn1)
		refused(keys, token[:i], dn1)
	}
}

func TestAGrantAllowsOnlyWhatItStates(t *testing.T) {
	now := time.Now()
	read := Grant{Blocks: BlockRange{First: 10, Count: 2}, Expires: TimeOf(now), Length: 100}
	write := read
	write.Write = 5
	if read.AllowsRead(Block{ID: 11, Length: 100}, now) != nil || write.AllowsWrite(10, 5, now) != nil {
		t.Error("a grant does not allow what it states")
	}
	for _, err := range []error{
		read.AllowsRead(Block{ID: 9}, now),
		read.AllowsRead(Block{ID: 12}, now),
		read.AllowsRead(Block{ID: 10, Length: 101}, now),
		read.AllowsRead(Block{ID: 10}, now.Add(time.Second)),
		read.AllowsWrite(10, 0, now),
		write.AllowsWrite(10, 6, now),
		write.AllowsWrite(12, 5, now),
		write.AllowsWrite(10, 5, now.Add(time.Second)),
	} {
		wantKind(t, err, BadToken)
	}
}

func TestAKeyIsHandedOutBeforeItSignsAndHonouredAfter(t *testing.T) {
	grant := Grant{User: "alice"}
	keys := TokenKeys{NewTokenKey(1)}.Rotated(NewTokenKey(2))
	first := keys.Sign(grant)
	for id := range uint64(retiredKeys) {
		before := keys
		keys = keys.Rotated(NewTokenKey(id + 3))
		must(before.Open(keys.Sign(grant), alice))
		must(keys.Open(first, alice))
	}
	_, err := keys.Rotated(NewTokenKey(99)).Open(first, alice)
	wantKind(t, err, BadToken)
}

func TestATokenIsRevokedWithItsCertificate(t *testing.T) {
	settings := NodeSettings{Keys: TokenKeys{NewTokenKey(1)}, Revoked: Revocations{}.With(Revocation{"alice", 5}, Revocation{"alice", 3})}
	for _, bearer := range []Identity{alice, dn1} {
		_, err := settings.OpenToken(settings.Keys.Sign(Grant{User: "alice", Serial: 5}), bearer)
		wantKind(t, err, BadToken)
		must(settings.OpenToken(settings.Keys.Sign(Grant{User: "alice", Serial: 6}), bearer))
	}
}
