package namenode

import (
	"strings"
	"testing"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

func TestWhenEnoughWitnessesHaveAnswered(t *testing.T) {
	policy := wire.DefaultPolicy()
	const never = -1
	names := func(letters string) (all []wire.NodeName) {
		for letter := range strings.SplitSeq(letters, "") {
			all = append(all, wire.NodeName(letter))
		}
		return all
	}
	// The nodes m and n are in maintenance, z is decommissioned, and p to s were dead.
	service := map[wire.NodeName]wire.Service{"m": wire.Maintenance, "n": wire.Maintenance, "z": wire.Decommissioned}
	for _, test := range []struct {
		nodes, holders, answered string
		want                     time.Duration
	}{
		{"", "", "", 0},
		{"a", "", "a", 0},
		{"a", "", "", never},
		{"ab", "", "a", policy.LateAfter},
		{"abc", "", "abc", 0},
		{"abc", "", "ab", policy.Heartbeat},
		{"abc", "", "a", never},
		{"abcde", "abc", "abd", policy.Heartbeat},
		{"abcde", "abc", "ab", never},
		{"abcde", "abc", "ade", never},
		{"abcde", "axy", "ade", policy.Heartbeat}, // x and y were forgotten
		{"abcpqrs", "abc", "ab", policy.LateAfter},
		{"abcpqrs", "abc", "abpq", policy.Heartbeat},
		{"abcpqrs", "abc", "apqrs", never},
		{"abcdepq", "abc", "ab", never},
		{"pqr", "abc", "", never},
		{"amnz", "amn", "a", 0},
		{"mnz", "", "z", never},
	} {
		var nodes []namespace.NodeRecord
		for _, name := range names(test.nodes) {
			nodes = append(nodes, namespace.NodeRecord{Node: wire.Node{Name: name}, ServiceOrder: wire.ServiceOrder{Service: service[name]}})
		}
		answered := map[wire.NodeName]bool{}
		for _, name := range names(test.answered) {
			answered[name] = true
		}
		got := time.Duration(never)
		for _, waited := range []time.Duration{time.Hour, policy.LateAfter, policy.Heartbeat, 0} {
			if witnessesAmong(nodes, namespace.NoteHoldersRequest{Holders: names(test.holders), Dead: names("pqrs")}).suffice(answered, waited, &policy) {
				got = waited
			}
		}
		if got != test.want {
			t.Errorf("%+v: they suffice after %v", test, got)
		}
	}
}
