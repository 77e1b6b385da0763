package namenode

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"dfsctl/wire"
)

func describeSkew(skew time.Duration) string {
	if skew < 0 {
		return fmt.Sprintf("%v behind", -skew.Round(time.Second))
	}
	return fmt.Sprintf("%v ahead", skew.Round(time.Second))
}

func (e *examination) checkVitals() {
	var expired, skewed []string
	for _, name := range slices.Sorted(maps.Keys(e.vitals)) {
		if v := e.vitals[name]; v.expired(e.now) {
			expired = append(expired, fmt.Sprintf("%s (%s)", name, v.expires.Format(time.DateOnly)))
		} else if v.skew.Abs() > wire.MaxClockSkew {
			skewed = append(skewed, fmt.Sprintf("%s (%s)", name, describeSkew(v.skew)))
		}
	}
	if len(expired) > 0 {
		e.report(wire.SeverityCrit, wire.CodeCertExpired, "Run `dfsctl cert renew NAME` for each, and copy each folder to its host. A node that is running needs no restart.",
			"Certificates have expired, so their nodes are locked out: %s.", some(expired))
	}
	if len(skewed) > 0 {
		e.report(wire.SeverityWarn, wire.CodeClockSkew,
			fmt.Sprintf("Run a time service on those hosts, and on that of %s. If a DataNode gets %v ahead, it refuses every read, write and copy.", e.status.Active, e.policy.TokenLife),
			"Clocks differ from that of %s: %s.", e.status.Active, some(skewed))
	}
}
