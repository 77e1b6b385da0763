package localcluster

import "testing"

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
