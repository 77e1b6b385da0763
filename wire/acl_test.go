package wire

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestACLsAreReadInTheSpellingsOfLinuxAndHDFS(t *testing.T) {
	for text, want := range map[string]string{
		"default:group:dev:r-x":                                   "default:group:dev:r-x",
		"d:g:dev:xr,u::6":                                         "default:group:dev:r-x,user::rw-",
		"m:rX,o::-,mask::r,O:w":                                   "mask::r-X,other::---,mask::r--,other::-w-",
		"g:domain users:r, d:g:domain\\040admins:w\r\n":           "group:domain users:r--,default:group:domain admins:-w-",
		"u:d:r,user:a#b:w":                                        "user:d:r--,user:a#b:-w-",
		"# file: f\nuser::rw-\ngroup:dev:rwx\t#effective:r--\n\n": "user::rw-,group:dev:rwx",
	} {
		if acl, err := ParseACL(text); err != nil || acl.String() != want {
			t.Errorf("%q reads as %v (%v), want %s", text, acl, err, want)
		}
	}
	if acl, err := ParseACLNames("u:ann,d:g:dev:rwx,m,default:mask::"); err != nil || acl.String() != "user:ann:---,default:group:dev:---,mask::---,default:mask::---" {
		t.Errorf("the names read as %v (%v)", acl, err)
	}
	tooMany := strings.Repeat("u:ann:r,", MaxACLEntries+1)
	for _, text := range []string{"", ",", "d", "d:", "u:ann", "u:ann:", "u:ann:rr", "u:ann:8", "u:ann:r:w", "x:ann:r", "o:ann:r", "u:a\x1bb:r", "u:\xff:r", "g: dev:r", "g:dev :r", "g:a\tb:r", "u:ann:r g:dev:r", tooMany} {
		if acl, err := ParseACL(text); !errors.Is(err, Invalid) || strings.Contains(err.Error(), "\x1b") {
			t.Errorf("%q reads as %v (%q)", text, acl, err)
		}
	}
}

func TestEditingAnACLFollowsSetfacl(t *testing.T) {
	const plain, named = "u::rw,g::r,o::-", "u::rw,u:ann:rwx,g::rw,m::r,o::-"
	const defaults = ",d:u::rw,d:g::r,d:g:dev:x,d:m::rx,d:o::-"
	for _, c := range []struct {
		before  string
		action  ACLAction
		entries string
		dir     bool
		want    string // empty if it is refused
	}{
		{plain, ACLModify, "g:dev:w,u:bob:x,u:bob:-", false, "u::rw,u:bob:-,g::r,g:dev:w,m::rw,o::-"},
		{plain, ACLModify, "g::rw", false, "u::rw,g::rw,o::-"},
		{plain, ACLModify, "u:ann:rwx,m::r", false, "u::rw,u:ann:rwx,g::r,m::r,o::-"},
		{plain, ACLModify, "o::rX", false, "u::rw,g::r,o::r"},
		{plain, ACLModify, "o::rX", true, "u::rw,g::r,o::rx"},
		{plain, ACLModify, "d:g:dev:x", true, plain + defaults},
		{plain, ACLModify, "d:g:dev:x", false, ""},
		{named, ACLModify, "o::r", false, "u::rw,u:ann:rwx,g::rw,m::rwx,o::r"},
		{named, ACLModify, "d:o::r", true, named + ",d:u::rw,d:g::rw,d:o::r"},
		{named, ACLRemove, "u:ann:-", false, "u::rw,g::rw,m::rw,o::-"},
		{named, ACLRemove, "u:ann:-,m::-", false, "u::rw,g::rw,o::-"},
		{named, ACLRemove, "d:u:ann:-", true, named},
		{named, ACLRemove, "m::-", false, ""},
		{named, ACLRemove, "g::-", false, ""},
		{named + defaults, ACLSet, plain, true, plain + defaults},
		{named + defaults, ACLSet, "d:o::x", true, named + ",d:u::rw,d:g::rw,d:o::x"},
		{named, ACLSet, "u:bob:r", false, ""},
		{named + defaults, ACLRemoveDefault, plain, true, named},
		{named + defaults, ACLRemoveAll, plain, true, plain},
		{plain, "other", plain, true, ""},
	} {
		want, _ := ParseACL(c.want)
		if got, err := must(ParseACL(c.before)).EditAsHDFS(c.action, must(ParseACL(c.entries)), c.dir); got.String() != want.String() || (err == nil) != (c.want != "") {
			t.Errorf("%s %s on %s gives %v (%v), want %s", c.action, c.entries, c.before, got, err, c.want)
		}
	}
	acl, err := ACLOf(0o600), error(nil)
	for i := 0; err == nil; i++ {
		if len(acl) > MaxACLEntries {
			t.Fatalf("an ACL grew to %d entries", len(acl))
		}
		acl, err = acl.Edit(ACLModify, ACL{{Name: fmt.Sprint(i)}}, false)
	}
}

func TestAnEditRaisesOnlyTheEntriesThatItNames(t *testing.T) {
	const closed = "u::rw,u:cat:r,g::rw,m::-,o::-"
	const defaults = ",d:u::rwx,d:g::rwx,d:m::x,d:o::-"
	for _, c := range []struct {
		before        string
		action        ACLAction
		entries, want string
	}{
		{closed, ACLRemove, "u:cat:-", "u::rw,g::rw,m::-,o::-"},
		{closed, ACLRemove, "u:nobody:-", closed},
		{closed, ACLModify, "o::-", closed},
		{closed, ACLRemoveAll, "o::-", "u::rw,g::-,o::-"},
		{closed, ACLModify, "g:audit:r", "u::rw,u:cat:-,g::-,g:audit:r,m::r,o::-"},
		{closed, ACLModify, "g:audit:r,m::rw", "u::rw,u:cat:r,g::rw,g:audit:r,m::rw,o::-"},
		{closed, ACLModify, "d:u:ann:r", closed + ",d:u::rw,d:u:ann:r,d:g::-,d:m::r,d:o::-"},
		{closed + defaults, ACLModify, "d:u:ann:r", closed + ",d:u::rwx,d:u:ann:r,d:g::x,d:m::rx,d:o::-"},
		{"u::rw,g::rw,m::r,o::-", ACLModify, "u:ann:r", "u::rw,u:ann:r,g::rw,m::r,o::-"},
		{"u::rw,u:ann:rw,g::r,m::rw,o::-", ACLRemove, "u:ann:-", "u::rw,g::r,m::r,o::-"},
	} {
		if got, err := must(ParseACL(c.before)).Edit(c.action, must(ParseACL(c.entries)), true); err != nil || got.String() != must(ParseACL(c.want)).String() {
			t.Errorf("%s %s on %s gives %v (%v), want %s", c.action, c.entries, c.before, got, err, c.want)
		}
	}
}

func TestAUmaskThatIsAModeIsRefusedWithTheOneThatWasMeant(t *testing.T) {
	for typed, meant := range map[Umask]string{"640": "027", "0644": "022", "600": "077", "775": "002", "177": "077"} {
		policy := DefaultPolicy()
		policy.Umask = typed
		if err := policy.Check(); !errors.Is(err, Invalid) || !strings.Contains(err.Error(), "mean "+meant) {
			t.Errorf("the umask %s gives %v, want a refusal that names %s", typed, err, meant)
		}
	}
}

func TestAPlainModeGivesNobodyMoreThanTheACL(t *testing.T) {
	for text, want := range map[string]Mode{
		"u::rw,g::r,o::r":                    0o644,
		"u::rw,u:ann:rw,g::-,m::rw,o::-":     0o600,
		"u::rw,g::rw,g:dev:rw,m::r,o::r":     0o644,
		"u::rw,g::r,g:guests:-,m::r,o::r":    0o640,
		"u::rw,u:eve:-,g::r,m::r,o::r":       0o600,
		"u::rwx,g::rx,o::rx,d:u:eve:-,d:m:-": 0o755,
	} {
		if got := must(ParseACL(text)).PlainMode(); got != want {
			t.Errorf("%s gives %04o, want %04o", text, got, want)
		}
	}
}

func TestEveryModeSurvivesTheStandardType(t *testing.T) {
	for mode := range Mode(0o10000) {
		if got := ModeOf(mode.Std()); got != mode {
			t.Fatalf("%04o came back as %04o", mode, got)
		}
	}
}

func TestOnlyReadersOfLevel2AreToldOfACLsInListings(t *testing.T) {
	plain := FileStatus{Name: "f", ID: 17, Owner: "ann", Group: "dev", Mode: 0o640}
	marked := plain
	marked.HasACL, marked.ACLID, marked.HasXattrs, marked.ChangeTime = true, 1<<40, true, 5
	for level, want := range map[Level]FileStatus{Level1: plain, Level2: marked} {
		listing := Listing{Level: level}
		listing.Add([]byte("f"), &marked)
		listing.Add([]byte("f"), &plain)
		var got []FileStatus
		if err := ParseListing(listing.Payload, func(s *FileStatus) bool { got = append(got, *s); return true }); err != nil || got[0] != want || got[1] != plain {
			t.Errorf("at level %d the listing has %+v (%v)", level, got, err)
		}
	}
}
