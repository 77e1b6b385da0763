package group

import "testing"

func TestOnlyASlipIsTakenForAnotherGroup(t *testing.T) {
	groups := []string{"analytics", "dev", "ops", "team-a", "site1"}
	for typed, want := range map[string]string{
		"devs": "dev", "Dev": "dev", "dve": "dev", "analitcs": "analytics", "taem-a": "team-a",
		"qa": "", "dba": "", "devops": "", "dev2": "", "team-b": "", "site2": "", "finance": "",
	} {
		if got := probablyMeant(typed, groups); got != want {
			t.Errorf("%s is taken for %q, want %q", typed, got, want)
		}
	}
}
