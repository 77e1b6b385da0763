package daemon_test

import (
	"net"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// startEveryRole returns nodes by their names. Some are reached by IPv6, and the rest by a host name.
func startEveryRole(t *testing.T) (nodes map[string]*node, client string) {
	ipv6 := "::1"
	if listener, err := net.Listen("tcp", "[::1]:0"); err != nil {
		t.Log("this host has no IPv6:", err)
		ipv6 = "127.0.0.1"
	} else {
		listener.Close()
	}
	s := newSite(t, ipv6)
	nodes = map[string]*node{
		"nn1": s.node(wire.RoleNameNode, "nn1", s.nameNode),
		"nn2": s.node(wire.RoleNameNode, "nn2", s.address("localhost")),
		"jn1": s.node(wire.RoleJournalNode, "jn1", s.address("localhost")),
		"cn1": s.node(wire.RoleCheckpointNode, "cn1", s.address(ipv6)),
		"dn1": s.node(wire.RoleDataNode, "dn1", s.address(ipv6)),
		"dn2": s.node(wire.RoleDataNode, "dn2", s.address("localhost")),
		"gw1": s.node(wire.RoleGateway, "gw1", s.address(ipv6)),
	}
	client = "--config=" + s.issue(wire.RoleAdmin, "root", "namenodes="+s.nameNode+","+nodes["nn2"].address, "short_circuit=false")
	expect(t, shell.ExitOK, "format", "--config", nodes["nn1"].file, "--set", "replication=2", "--set", "heartbeat=100ms", "--set", "scan_period=1s")
	await(t, nodes["nn1"].start().metrics, `dfsctl_ha_state{state="active"} 1`)
	for _, name := range []string{"nn2", "jn1", "cn1"} {
		expect(t, shell.ExitOK, "ha", "add", name, client, "--set", "namenodes="+s.nameNode) // nn2's port is held, and silent
	}
	for _, name := range []string{"nn2", "jn1", "cn1", "dn1", "dn2", "gw1"} {
		await(t, nodes[name].start().health, "200 OK")
	}
	await(t, nodes["nn1"].metrics, "dfsctl_ha_voters_answering 3\n")
	await(t, nodes["nn1"].metrics, "dfsctl_health 0\n")
	return nodes, client
}

func TestMonitoring(t *testing.T) {
	nodes, client := startEveryRole(t)
	const content = "../../go.sum"
	expect(t, shell.ExitOK, "append", content, "/a/file", client) // through a pipeline
	if expect(t, shell.ExitOK, "cat", "/a/file", client) != readFile(t, content) {
		t.Error("the file reads back wrong")
	}
	expect(t, shell.ExitFailed, "stat", "/absent", client)
	await(t, page(nodes["gw1"].address, "/webhdfs/v1/?op=LISTSTATUS"), "401")
	stranger, err := net.Dial("tcp", nodes["gw1"].hdfs)
	must(t, err)
	defer stranger.Close()
	_, err = stranger.Write([]byte("hrpc\x09\x00\x00"))
	must(t, err)

	for name, samples := range map[string][]string{
		"nn1": {
			"dfsctl_files 1\n", "dfsctl_blocks 1\n", `dfsctl_datanodes{state="live"} 2`, `dfsctl_datanode_replicas{datanode="dn2"} 1`,
			`dfsctl_call_errors_total{kind="not_found",op="stat"}`,
		},
		"nn2": {`dfsctl_ha_state{state="standby"} 1`, "dfsctl_ha_fit 1\n", "dfsctl_ha_lag_transactions 0\n"},
		"jn1": {`dfsctl_ha_state{state="follower"} 1`, `dfsctl_node_info{name="jn1",role="journalnode"`},
		"dn1": {"dfsctl_ready 1\n", `dfsctl_volume_failed{dir="` + filepath.Dir(nodes["dn1"].file) + `/data"} 0`},
		"gw1": {`dfsctl_gateway_requests_total{op="LISTSTATUS",status="401"} 1`, `dfsctl_gateway_hdfs_failures_total{exception="AccessControlException",op="authenticate"} 1`},
	} {
		for _, sample := range samples {
			await(t, nodes[name].metrics, sample)
		}
	}
	for name, counter := range map[string]string{
		"nn1": `call_duration_seconds_count{op="stat"}`, "jn1": "journal_sync_duration_seconds_count",
		"dn1": "written_bytes_total", "dn2": "scanner_bytes_total",
	} {
		risen := regexp.MustCompile(`\ndfsctl_` + regexp.QuoteMeta(counter) + ` [1-9]`)
		await(t, func() string { return risen.FindString(nodes[name].metrics()) }, counter)
	}

	var all string
	for name, n := range nodes {
		scraped := n.metrics()
		if problems, err := promlint.New(strings.NewReader(scraped)).Lint(); err != nil || len(problems) > 0 {
			t.Errorf("%s: %v %v", name, problems, err)
		}
		if strings.Contains(scraped, "dfsctl_files") != (name == "nn1") {
			t.Errorf("%s: the active, and no other, should export the cluster's state", name)
		}
		all += scraped
	}
	checkRulesNameWhatIsExported(t, all)
	checkDashboardNamesWhatIsExported(t, all)
	checkManualsMatchWhatIsExported(t, all)

	// The cluster's state moves to the new active, to which the old one hands over as it stops.
	nodes["nn1"].stop()
	await(t, nodes["nn1"].log.String, "handed over")
	await(t, nodes["nn2"].metrics, `dfsctl_problem{code="MEMBER_UNREACHABLE"} 1`)
	await(t, nodes["nn2"].metrics, "dfsctl_ha_voters_answering 2\n")
}

// captures returns the distinct matches of the pattern's group, of which there must be some.
func captures(t *testing.T, pattern, text string) (found []string) {
	t.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	if len(found) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func checkRulesNameWhatIsExported(t *testing.T, scraped string) {
	rules := readFile(t, "../../packaging/prometheus/alerts.yml")
	exported := captures(t, `(?m)^(\w+)`, scraped)
	for _, selector := range captures(t, `\b((?:dfsctl|process|go)_\w+(?:\{\w+=)?)`, rules) {
		name, label, selects := strings.Cut(selector, "{")
		if !slices.Contains(exported, name) || selects && !regexp.MustCompile(name+`\{(.*,)?`+label).MatchString(scraped) {
			t.Errorf("a rule names %s, which no node exports", selector)
		}
	}
}

func checkManualsMatchWhatIsExported(t *testing.T, scraped string) {
	manual := readFile(t, "../../docs/operating/monitoring.md")
	exported, listed := captures(t, `# TYPE (dfsctl_\w+)`, scraped), captures(t, "(?m)^\\| `(dfsctl_\\w+)", manual)
	if !slices.Equal(exported, listed) {
		t.Errorf("nodes export %v,\nand docs/operating/monitoring.md lists %v", exported, listed)
	}
	alerts := captures(t, `alert: (\w+)`, readFile(t, "../../packaging/prometheus/alerts.yml"))
	if listed := captures(t, "(?m)^\\| `(Dfsctl\\w+)", manual); !slices.Equal(alerts, listed) {
		t.Errorf("the alerts are %v,\nand docs/operating/monitoring.md lists %v", alerts, listed)
	}
	// Only a client can find that no NameNode will tell it the status.
	codes := append(captures(t, `dfsctl_problem\{code="(\w+)"`, scraped), "NOT_CONFIGURED", "NOT_PERMITTED", "NO_QUORUM", "UNREACHABLE")
	slices.Sort(codes)
	if entries := captures(t, `(?m)^### ([A-Z_]+)$`, readFile(t, "../../docs/operating/runbook.md")); !slices.Equal(codes, entries) {
		t.Errorf("the codes in node/metrics are %v,\nand those in docs/operating/runbook.md are %v", codes, entries)
	}
}
