package wire

import (
	"errors"
	"slices"
	"testing"
	"time"
)

func TestAGatewaysCertificateNamesHostsAndNoOtherRole(t *testing.T) {
	authority, err := NewAuthority(time.Now())
	if err != nil {
		t.Fatal(err)
	}
	who := Identity{Name: "gw1", Role: RoleGateway, Hosts: []string{"GW1.example.com.", "2001:db8::1"}}
	for range 2 { // the second is a renewal
		files, _ := authority.Issue(who, time.Now())
		credentials, err := files.Parse()
		if err != nil {
			t.Fatal(err)
		}
		if who = credentials.Identity; !slices.Equal(who.Hosts, []string{"gw1.example.com", "localhost", "2001:db8::1", "127.0.0.1", "::1"}) {
			t.Errorf("the hosts are %q", who.Hosts)
		}
	}
	for _, who.Hosts = range [][]string{{"namenode"}, {"DataNode."}, {"*"}, {""}, {"gw1:14000"}} {
		if _, err := authority.Issue(who, time.Now()); !errors.Is(err, Invalid) {
			t.Errorf("for the host %q: %v", who.Hosts, err)
		}
	}
}
