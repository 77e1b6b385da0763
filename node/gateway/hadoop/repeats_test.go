package hadoop

import (
	"encoding/binary"
	"testing"

	"dfsctl/test/cluster"
)

func TestARepeatedCallTakesEffectOnce(t *testing.T) {
	s := start(t, cluster.Options{DataNodes: 1})
	loaded, _ := s.issue("ann")
	ann, again := s.login(loaded), s.login(loaded)

	create := callOf("create", createRequest{Path: "/ann/f", Client: writerName, Flags: createFlag | overwriteFlag})
	ann.send(create)
	again.send(create)
	first, err := receive[just[fileStatus]](ann)
	check(t, err)
	if second, err := receive[just[fileStatus]](again); err != nil || second.Value.ID != first.Value.ID {
		t.Fatalf("the repeat made the file %d after %d: %v", second.Value.ID, first.Value.ID, err)
	}
	succeeds := func(p *peer, frame []byte) {
		t.Helper()
		p.send(frame)
		if done, err := receive[just[bool]](p); err != nil || !done.Value {
			t.Fatalf("got %v, %v", done.Value, err)
		}
	}
	remove := callOf("delete", deleteRequest{Path: "/ann/g"})
	for _, frame := range [][]byte{
		callOf("complete", completeRequest{Client: writerName, File: first.Value.ID}), callOf("rename", renameRequest{From: "/ann/f", To: "/ann/g"}), remove,
	} {
		succeeds(ann, frame)
		succeeds(again, frame)
	}
	ann.create("/ann/g")
	succeeds(again, remove)
	_, err = s.admin.Stat(t.Context(), "/ann/g")
	check(t, err)

	// The answer is for that token alone, and a refusal is not kept.
	bob := s.as("bob")
	bob.send(remove)
	_, err = receive[empty](bob)
	expectClass(t, err, "AccessControlException")
	must[empty](ann, "setPermission", permissionRequest{"/ann", permission{0o777}})
	succeeds(bob, remove)
}

func TestOnlyTheLatestAnswersAreKept(t *testing.T) {
	var all answers
	isNew := func(i uint32) bool {
		var key callKey
		binary.BigEndian.PutUint32(key[:], i)
		_, first := all.begin(key)
		return first
	}
	for i := range uint32(2*keptAnswers + 1) {
		isNew(i)
	}
	if isNew(keptAnswers) || !isNew(keptAnswers-1) {
		t.Error("the wrong answers were kept")
	}
}
