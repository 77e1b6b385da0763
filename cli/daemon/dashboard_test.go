package daemon_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
)

var (
	metricName = regexp.MustCompile(`\b(?:dfsctl|process|go)_\w+`)
	// labelUse matches a label in a selector or a legend, and the list after by or on.
	labelUse = regexp.MustCompile(`(\w+)(?:=~?|![=~])"|\{\{(\w+)\}\}|\b(?:by|on) \(([^)]*)\)`)
)

// checkDashboardNamesWhatIsExported checks each query's metrics, and that one of them has each label that it uses.
func checkDashboardNamesWhatIsExported(t *testing.T, scraped string) {
	var dashboard struct {
		Panels []struct {
			Title, Type string
			Targets     []struct{ Expr, LegendFormat string }
		}
	}
	if err := json.Unmarshal([]byte(readFile(t, "../../packaging/grafana/dfsctl.json")), &dashboard); err != nil || len(dashboard.Panels) == 0 {
		t.Fatalf("the dashboard has no panels: %v", err)
	}
	samples := map[string]string{}
	for line := range strings.Lines(scraped) {
		if name := metricName.FindString(line); name != "" && strings.HasPrefix(line, name) {
			samples[name] = strings.Replace(line, "{", ",", 1)
		}
	}
	for _, panel := range dashboard.Panels {
		if len(panel.Targets) == 0 && panel.Type != "row" {
			t.Errorf("the panel %q has no query", panel.Title)
		}
		for _, query := range panel.Targets {
			labelled := ",job=,instance=" // Prometheus adds these
			for _, name := range captures(t, "("+metricName.String()+")", query.Expr) {
				if labelled += samples[name]; samples[name] == "" {
					t.Errorf("the panel %q names %s, which no node exports", panel.Title, name)
				}
			}
			for _, use := range labelUse.FindAllStringSubmatch(query.Expr+query.LegendFormat, -1) {
				for label := range strings.SplitSeq(use[1]+use[2]+use[3], ", ") {
					if !strings.Contains(labelled, ","+label+"=") {
						t.Errorf("the panel %q uses the label %s, which its metrics lack", panel.Title, label)
					}
				}
			}
		}
	}
}
