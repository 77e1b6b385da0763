package localcluster

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

func TestPickersNeverShareAPort(t *testing.T) {
	// Without their claims, so many pickers would be all but sure to collide.
	const pickers, each = 100, 8
	taken := map[string]bool{}
	for range pickers {
		var picker portPicker
		addresses, err := picker.pick(each)
		t.Cleanup(picker.close)
		if err != nil {
			t.Fatal(err)
		}
		for _, address := range addresses {
			taken[address] = true
		}
	}
	if len(taken) != pickers*each {
		t.Errorf("%d pickers got only %d ports", pickers, len(taken))
	}
}

func TestAStoppedClusterKeepsItsPortsUntilItIsRemoved(t *testing.T) {
	const clusters, each = 100, 8
	folder, taken := t.TempDir(), map[string]bool{}
	pick := func(manifest string) []string {
		if err := os.WriteFile(manifest, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		picker := portPicker{reserved: reservations{folder, manifest}}
		defer picker.close()
		addresses, err := picker.pick(each)
		if err != nil {
			t.Fatal(err)
		}
		return addresses
	}
	homes := t.TempDir()
	for i := range clusters {
		for _, address := range pick(filepath.Join(homes, strconv.Itoa(i))) {
			taken[address] = true
		}
	}
	if len(taken) != clusters*each {
		t.Errorf("%d clusters got only %d ports", clusters, len(taken))
	}

	if err := os.RemoveAll(homes); err != nil {
		t.Fatal(err)
	}
	pick(filepath.Join(t.TempDir(), "last"))
	if left, _ := os.ReadDir(folder); len(left) != each {
		t.Errorf("%d ports are reserved for the one cluster that is left", len(left))
	}
}
