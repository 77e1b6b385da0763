package workload

import (
	"strings"
	"testing"

	"dfsctl/wire"
)

func soundSurvey() *survey {
	s := &survey{rounds: []string{"/kept"}, kept: []string{"/kept"}}
	s.status.Blocks.Total = 1
	b := heldBlock{path: "/kept/a", wanted: 2}
	for _, name := range []wire.NodeName{"dn1", "dn2"} {
		b.Replicas = append(b.Replicas, wire.ReplicaStatus{Node: wire.Node{Name: name}, State: wire.NodeLive, Verdict: wire.VerdictGood})
		s.nodes = append(s.nodes, wire.NodeStatus{Node: wire.Node{Name: name}, State: wire.NodeLive, Reported: true, Blocks: 1})
	}
	s.blocks = map[wire.BlockID]heldBlock{1: b}
	return s
}

func TestASurveyShowsWhatIsAmiss(t *testing.T) {
	if err := soundSurvey().judge(); err != nil {
		t.Fatal(err)
	}
	for want, spoil := range map[string]func(*survey){
		"has returned":         func(s *survey) { s.rounds = append(s.rounds, "/deleted") },
		"safe mode":            func(s *survey) { s.status.SafeMode = []wire.SafeModeReason{{}} },
		"leases remain":        func(s *survey) { s.leases = []wire.LeaseStatus{{}} },
		"1 good replicas of 2": func(s *survey) { s.blocks[1].Replicas[0].Verdict = wire.VerdictCorrupt },
		"State:late":           func(s *survey) { s.blocks[1].Replicas[0].State = wire.NodeLate },
		"Fault:divergent":      func(s *survey) { b := s.blocks[1]; b.Fault = wire.FaultDivergent; s.blocks[1] = b },
		"Total:2":              func(s *survey) { s.status.Blocks.Total++ },
		"Garbage:1":            func(s *survey) { s.status.Blocks.Garbage++ },
		"SetAside:1":           func(s *survey) { s.status.Blocks.SetAside++ },
		"has not come back":    func(s *survey) { s.nodes[1].State = wire.NodeDead },
		"reservations remain":  func(s *survey) { s.nodes[1].Blocks++ },
	} {
		s := soundSurvey()
		spoil(s)
		if err := s.judge(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}

func TestMembersMustHashTheSame(t *testing.T) {
	compared := wire.CompareNamespacesReply{Hashes: []wire.NamespaceHash{{Hash: "x"}, {Hash: "x"}, {Hash: "x"}}}
	if err := judgeHashes(compared); err != nil {
		t.Error(err)
	}
	if compared.Hashes[2].Hash = "y"; judgeHashes(compared) == nil {
		t.Error("a member that differs passes")
	}
	for _, none := range [][]wire.NamespaceHash{nil, {{}, {}}} {
		if judgeHashes(wire.CompareNamespacesReply{Hashes: none}) == nil {
			t.Errorf("%v passes", none)
		}
	}
}
