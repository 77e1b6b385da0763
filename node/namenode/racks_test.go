package namenode

import (
	"errors"
	"testing"
)

func TestATopologyScriptMayGoByAddressOrByName(t *testing.T) {
	const name, address = "dn1.example", "10.0.1.7"
	for _, c := range []struct {
		what                         string
		byAddress, byName, otherwise string // empty for a failure
		former, want                 string
	}{
		{"a table of addresses", "/r1", "/default-rack", "/default-rack", "/default-rack", "/r1"},
		{"addresses, and a rack for the rest", "/r1", "/r2", "/r2", "/r2", "/r1"},
		{"a table of names", "/default/rack", "/r1", "/default/rack", "", "/r1"},
		{"names, and a rack for the rest", "/r2", "/r1", "/r2", "", "/r1"},
		{"addresses alone", "/r1", "", "", "", "/r1"},
		{"names alone", "", "/r1", "", "", "/r1"},
		{"worked out from the address", "/rack-1", "/rack-example", "/rack-invalid", "", "/rack-1"},
		{"worked out from the name of a known node", "/10", "/dn1", "/unknown", "/dn1", "/dn1"},
		{"a failure for the address, and no guess", "", "/default-rack", "/default-rack", "", ""},
		{"a failure for both", "", "", "", "", ""},
	} {
		got, err := chooseRack(name, address, c.former, func(host string) (string, error) {
			if rack := map[string]string{name: c.byName, address: c.byAddress, unknownHost: c.otherwise}[host]; rack != "" {
				return rack, nil
			}
			return "", errors.New("failed")
		})
		if got != c.want || (err == nil) != (c.want != "") {
			t.Errorf("%s: got %q, %v", c.what, got, err)
		}
	}
}
