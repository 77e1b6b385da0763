package terminal

import "testing"

func TestTopIsLiveAndRestoresTheTerminal(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.startCluster("--datanodes", "1", "--set", "replication=1")
	w := u.open("top", "--interval", "200ms")
	w.shows(`USER +CALLS/S`)
	w.press("n", `(?s)NODE +CALLS/S.*\ndn1 `)
	w.press("q", "")
	w.exits(0)
	w.isRestored()
}
