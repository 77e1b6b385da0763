package namespace

import (
	"bytes"
	"testing"
	"time"

	"dfsctl/wire"
)

// tokenBench applies edits of tokens, each user in a session of their own.
type tokenBench struct {
	*Namespace
	t   *testing.T
	now wire.Time
	seq uint64
}

func applyAs[Request any](b *tokenBench, who wire.Identity, edit Edit[Request], request *Request) wire.Kind {
	if change, ok := any(request).(wire.Change); ok {
		b.seq++
		*change.Call() = wire.CallID{Session: wire.SessionID(who.Name[0]), Seq: b.seq, Acked: b.seq - 1}
		_ = applyAs(b, who, OpenSession, &OpenSessionRequest{Session: change.Call().Session}) // it may be open already
	}
	data, _ := edit.Encode(b.now, &who, request)
	outcome, err := b.Apply(b.LastEdit+1, data)
	if err != nil {
		b.t.Fatal(err)
	}
	if outcome.Error != nil {
		return outcome.Error.Kind
	}
	return ""
}

// issue asks for a token of ann's.
func (b *tokenBench) issue(issuer wire.Identity) (wire.TokenDigest, wire.Kind) {
	r := wire.IssueTokenRequest{TokenHolder: wire.TokenHolder{User: "ann"}, Digest: wire.NewTokenSecret().Digest(), Life: time.Hour}
	return r.Digest, applyAs(b, issuer, IssueToken, &TokenOrder{IssueTokenRequest: r, IssuerSerial: issuer.Serial})
}

func (b *tokenBench) works(digest wire.TokenDigest) bool {
	_, err := b.Bearer(digest, b.now)
	return err == nil
}

func newTokenBench(t *testing.T) *tokenBench {
	return &tokenBench{Namespace: New(wire.NewestLevel, wire.DefaultPolicy(), wire.NewTokenKey(1), 1000), t: t, now: 1000}
}

func TestTokensEndWithTheCertificateThatIssuedThem(t *testing.T) {
	b := newTokenBench(t)
	stolen, renewed := wire.Identity{Name: "root", Role: wire.RoleAdmin, Serial: 5}, wire.Identity{Name: "root", Role: wire.RoleAdmin, Serial: 6}
	thiefs, _ := b.issue(stolen)
	good, _ := b.issue(renewed)
	if kind := applyAs(b, renewed, Revoke, &wire.RevokeRequest{Revocation: wire.Revocation{Name: "root", Through: 5}}); kind != "" {
		t.Fatal(kind)
	}
	late, _ := b.issue(stolen)

	var image bytes.Buffer
	_, err := b.Image().WriteTo(&image)
	if err == nil {
		b.Namespace, err = Load(&image)
	}
	if err != nil {
		t.Fatal(err)
	}
	sameID := append(bytes.Clone(good[:31]), good[31]+1)
	if b.works(thiefs) || b.works(late) || b.works(sameID) || !b.works(good) {
		t.Errorf("the thief's works: %v, the late one: %v, another digest: %v, the good one: %v", b.works(thiefs), b.works(late), b.works(sameID), b.works(good))
	}
}

func TestAUsersTokensAreBoundedUntilTheyExpire(t *testing.T) {
	b, ann := newTokenBench(t), wire.Identity{Name: "ann", Role: wire.RoleUser}
	for range wire.MaxOwnTokens {
		if _, kind := b.issue(ann); kind != "" {
			t.Fatal(kind)
		}
	}
	listed := map[wire.TokenID]bool{}
	for page := b.ListTokens(&ann, "", b.now); ; page = b.ListTokens(&ann, page.Next, b.now) {
		for _, token := range page.Tokens {
			listed[token.ID] = true
		}
		if page.Next == "" {
			break
		}
	}
	if _, kind := b.issue(ann); kind != wire.NoSpace || len(listed) != wire.MaxOwnTokens {
		t.Errorf("%d are listed, and one more gives %q", len(listed), string(kind))
	}
	b.now += wire.Time(time.Hour.Milliseconds())
	if _, kind := b.issue(ann); kind != "" || len(b.Tokens) != 1 {
		t.Errorf("after they expired, one more gives %q, and %d are kept", string(kind), len(b.Tokens))
	}
}
