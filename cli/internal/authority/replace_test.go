package authority

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"dfsctl/wire"
)

// deployed lays out an authority and its folders as `dfsctl init` does.
func deployed(t *testing.T) (a *Folder, admin, gateway string) {
	top := t.TempDir()
	dir, admin, gateway := filepath.Join(top, "ca"), filepath.Join(top, "admin"), filepath.Join(top, "hosts", "a.example.com", "gateway")
	check(t, Init(dir, nil))
	for out, who := range map[string]wire.Identity{
		admin:       {Name: "admin", Role: wire.RoleAdmin},
		gateway:     {Name: "gw1", Role: wire.RoleGateway, Hosts: []string{"a.example.com"}},
		t.TempDir(): {Name: "ann", Role: wire.RoleUser, Groups: []string{"dev"}},
	} {
		_, err := Issue(dir, who, out, nil)
		check(t, err)
	}
	a, err := Open(dir)
	check(t, err)
	return a, admin, gateway
}

// renewAll returns the folders, in order of their holders' names.
func renewAll(t *testing.T, a *Folder, r Renewal) (dirs []string) {
	t.Helper()
	current, _, err := a.Current(r.Revoked, r.Asked)
	check(t, err)
	r.Done = func(_ wire.Holder, dir string, _ bool) { dirs = append(dirs, dir) }
	check(t, a.RenewAll(t.Context(), current, r))
	return dirs
}

func load(t *testing.T, dir string) *wire.Credentials {
	t.Helper()
	credentials, err := wire.LoadCredentials(dir)
	check(t, err)
	return credentials
}

func TestRenewingAllKeepsRightsAndIsCoveredByARevocationMeanwhile(t *testing.T) {
	a, admin, gateway := deployed(t)
	before, asked := load(t, gateway).Identity, time.Now()
	meanwhile := wire.Revocations{{Name: "ann", Through: wire.SerialAt(asked) + 1}}
	ann := filepath.Join(a.Dir, RenewedDir, "ann")
	if dirs := renewAll(t, a, Renewal{Asked: asked}); !slices.Equal(dirs, []string{admin, ann, gateway}) {
		t.Fatalf("renewed %v", dirs)
	}
	if after := load(t, gateway).Identity; after.Serial <= before.Serial || !sameRights(before, after) || !slices.Contains(after.Hosts, "a.example.com") {
		t.Errorf("%+v became %+v", before, after)
	}
	if who := load(t, ann).Identity; !meanwhile.EndsHolder(who) || !slices.Equal(who.Groups, []string{"dev"}) {
		t.Errorf("ann is %+v", who)
	}
}

func TestOnlyANodeIsCurrentAfterItsExpiryAndOnlyWhileARevocationWouldBeRemembered(t *testing.T) {
	a, _, gateway := deployed(t)
	holder := load(t, gateway).Current()
	for days, want := range map[int]int{-1: 3, 1: 1, 26: 1, 28: 0} {
		now := holder.Expires.AddDate(0, 0, days)
		current, expired, err := a.Current(nil, now)
		if check(t, err); len(current) != want || len(expired) != 3-want {
			t.Errorf("%d days after the expiry, %v are current", days, current)
		}
		if want > 0 && (wire.Revocation{Through: holder.Serial}).Spent(wire.TimeOf(now)) {
			t.Errorf("%d days after the expiry, a revocation is forgotten", days)
		}
	}
}

func TestAReplacementThatIsCutShortLosesNoKey(t *testing.T) {
	a, admin, gateway := deployed(t)
	old := a.Authority
	reopen := func() {
		t.Helper()
		var err error
		a, err = Open(a.Dir)
		check(t, err)
		_, err = a.Signers()
		check(t, err)
	}

	// The new key was stored, and its certificate was not.
	check(t, a.Replace())
	check(t, writeFiles(a.Dir, file{wire.AuthorityFile, old.Certificate}))
	reopen()
	check(t, a.Replace())
	reopen()
	trust := a.Trust()

	// One folder has its new key and nothing else, and another is only begun.
	dirs := renewAll(t, a, Renewal{Asked: time.Now(), OnlyOld: true})
	stale, err := old.Issue(wire.Identity{Name: "admin", Role: wire.RoleAdmin}, time.Now())
	check(t, err)
	check(t, a.record(stale.Certificate))
	key, err := os.ReadFile(filepath.Join(admin, wire.KeyFile))
	check(t, err)
	check(t, writeFiles(admin, file{wire.KeyFile, slices.Concat(stale.Key, key)}, file{wire.CertificateFile, stale.Certificate}, file{wire.AuthorityFile, stale.Authority}))
	check(t, os.Remove(filepath.Join(dirs[1], wire.CertificateFile)))
	done := load(t, gateway).Identity.Serial
	for _, dir := range renewAll(t, a, Renewal{Asked: time.Now(), OnlyOld: true}) {
		if got := load(t, dir).Trust(); got != trust {
			t.Errorf("%s has %+v, want %+v", dir, got, trust)
		}
	}
	if load(t, gateway).Identity.Serial != done {
		t.Error("a folder that was done got another key")
	}

	// The folders were rewritten, and the authority's own was not.
	both := a.Authority
	_, _, err = a.Retire("")
	check(t, err)
	check(t, writeFiles(a.Dir, file{authorityKeyFile, both.Key}, file{wire.AuthorityFile, both.Certificate}))
	reopen()
	_, kept, err := a.Retire("")
	check(t, err)
	reopen()
	content, err := os.ReadFile(kept)
	if check(t, err); !bytes.Contains(content, old.Key) || bytes.Contains(a.Key, old.Key) || !slices.Equal(Retired(a.Dir), []wire.AuthorityID{trust.Replaced}) {
		t.Error("the old key is not set apart")
	}
	if trust.Replaced = ""; a.Trust() != trust || load(t, admin).Trust() != trust {
		t.Errorf("the authority has %+v, and a folder %+v", a.Trust(), load(t, admin).Trust())
	}
}
