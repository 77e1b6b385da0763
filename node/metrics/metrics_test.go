package metrics

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"dfsctl/wire"
)

func newSet() *Set { return New(func() Process { return Process{} }) }

func requireSamples(t *testing.T, s *Set, samples ...string) {
	t.Helper()
	page := httptest.NewRecorder()
	s.Handler().ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for _, sample := range samples {
		if !strings.Contains(page.Body.String(), "\n"+prefix+sample+"\n") {
			t.Errorf("there is no sample %s", sample)
		}
	}
}

func TestATroubledCluster(t *testing.T) {
	s := newSet()
	s.WatchCluster(func() (Cluster, bool) {
		return Cluster{
			ClusterStatus: wire.ClusterStatus{
				Health: wire.SeverityCrit,
				Problems: []wire.Problem{
					{Code: "SAFE_MODE", Severity: wire.SeverityCrit}, {Code: "SAFE_MODE", Severity: wire.SeverityWarn},
					{Code: "UNLISTED", Severity: wire.SeverityWarn},
				},
				SafeMode: []wire.SafeModeReason{{Code: wire.SafeModeLowDisk}, {Code: wire.SafeModeOperator}},
				Blocks:   wire.BlockCounts{Missing: 3, Misplaced: 4},
			},
			DataNodes: []wire.NodeStatus{
				{Node: wire.Node{Name: "dn1"}, State: wire.NodeDead, Silent: time.Hour},
				{Node: wire.Node{Name: "dn2"}, State: wire.NodeDead, ServiceOrder: wire.ServiceOrder{Service: wire.Maintenance}},
			},
		}, true
	})
	requireSamples(t, s, "health 2", `problem{code="SAFE_MODE"} 2`, `problem{code="UNLISTED"} 1`, `problem{code="SPACE_LOW"} 0`,
		`safe_mode{reason="low_disk"} 1`, `safe_mode{reason="startup"} 0`, `blocks_by_class{class="missing"} 3`, `blocks_by_class{class="mis_replicated"} 4`,
		`datanodes{state="dead"} 1`, `datanodes{state="maintenance"} 1`, `datanodes{state="live"} 0`, `datanode_silent_seconds{datanode="dn1"} 3600`)
}

// group is a journal as its first member sees it.
type group []wire.MemberStatus

func (g group) MemberStatus() wire.MemberStatus { return g[0] }
func (g group) Members() []wire.MemberStatus    { return g }

func TestAStandbyThatIsBehind(t *testing.T) {
	s := newSet()
	s.WatchMember(group{
		{Member: wire.Member{ID: 1, Voter: true}, State: wire.MemberStandby, Applied: 100, Checkpoint: 40, Unfit: "it is behind"},
		{Member: wire.Member{ID: 2, Voter: true}, State: wire.MemberActive, Applied: 130},
		{Member: wire.Member{ID: 3, Voter: true}, State: wire.MemberUnreachable},
		{Member: wire.Member{ID: 4}, State: wire.MemberFollower},
	})
	requireSamples(t, s, "ha_lag_transactions 30", "checkpoint_lag_transactions 60", "ha_fit 0", "ha_voters 3", "ha_voters_answering 2")
}

func TestAVolumeMayHaveAnyName(t *testing.T) {
	s := newSet()
	s.WatchDataNode(func() DataNode {
		return DataNode{Volumes: []wire.VolumeStatus{{Dir: "/donn\xe9es", State: wire.VolumeBlank}}}
	})
	requireSamples(t, s, `volume_failed{dir="/donn?es"} 1`)
}

func TestAMissingVolumeShowsBesideItsReplacement(t *testing.T) {
	s := newSet()
	s.WatchDataNode(func() DataNode {
		return DataNode{Volumes: []wire.VolumeStatus{{Dir: "/a", State: wire.VolumeOK, Used: 7}, {Dir: "/a", State: wire.VolumeMissing}}}
	})
	requireSamples(t, s, `volume_failed{dir="/a"} 1`, `volume_used_bytes{dir="/a"} 7`)
}

// BenchmarkMeter is what metrics add to each call.
func BenchmarkMeter(b *testing.B) {
	count, origin := newSet().Meter("stat"), time.Now()
	for b.Loop() {
		began := time.Since(origin)
		count(time.Since(origin)-began, nil)
	}
}
