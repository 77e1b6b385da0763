# Alerting rules for dfsctl; see docs/operating/monitoring.md.
# Scrape each cluster under one job whose name starts with "dfsctl".
groups:
  - name: dfsctl-cluster
    rules:
      - alert: DfsctlNoActiveNameNode
        expr: group by (job) (up{job=~"dfsctl.*"}) unless on (job) dfsctl_ha_state{state="active"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No NameNode is active, so nothing is served. Run `dfsctl ha status`.

      # The instance is dropped, so that a failover does not restart the wait.
      - alert: DfsctlCriticalProblem
        expr: max by (job, code) (dfsctl_problem) == 2
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "`dfsctl status` reports {{ $labels.code }}. The runbook has an entry for it."

      - alert: DfsctlProblem
        expr: max by (job, code) (dfsctl_problem) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "`dfsctl status` reports {{ $labels.code }}. The runbook has an entry for it."

      - alert: DfsctlSpaceRunningOut
        expr: predict_linear(max by (job) (dfsctl_available_bytes)[6h:5m], 2 * 86400) < 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: At this rate the cluster is full within two days. Run `dfsctl df -v`.

      - alert: DfsctlRepairStalled
        expr: max by (job) (dfsctl_repair_blocks) > 0 and max by (job) (dfsctl_repair_left_seconds) == 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Repair has copied nothing for an hour. Run `dfsctl repair status`.

      # These two take an average, because what is slow is often so on and off.
      - alert: DfsctlNodeSlow
        expr: avg_over_time(max by (job, datanode) (dfsctl_datanode_slow)[10m:1m]) > 0.5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.datanode }} is far slower than the other DataNodes. Check its host and network."

      - alert: DfsctlVolumeSlow
        expr: avg_over_time(max by (job, datanode, dir) (dfsctl_volume_slow)[10m:1m]) > 0.5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.dir }} on {{ $labels.datanode }} is slow or frozen. Check the disk."

      - alert: DfsctlFrequentElections
        expr: max by (job) (changes(dfsctl_ha_term[30m])) > 4
        labels: {severity: warning}
        annotations:
          summary: The active NameNode keeps changing. Check the members' network and disks.

  - name: dfsctl-node
    rules:
      - alert: DfsctlNodeDown
        expr: up{job=~"dfsctl.*"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes."

      - alert: DfsctlNodeNotReady
        expr: dfsctl_ready == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} runs, but does not serve. Read its log."

      - alert: DfsctlCertificateExpiring
        expr: dfsctl_certificate_expiry_timestamp_seconds - time() < 7 * 86400
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} will be locked out within a week. Run `dfsctl cert renew`."

      - alert: DfsctlReloadFailed
        expr: dfsctl_config_reload_failed == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} could not start with its file as it is. Run `dfsctl config check`."

      - alert: DfsctlJournalSlow
        expr: histogram_quantile(0.99, rate(dfsctl_journal_sync_duration_seconds_bucket[5m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The journal's disk on {{ $labels.instance }} is slow, and changes may wait for it.

      # Other kinds, such as not_found and denied, are answers and not faults.
      - alert: DfsctlCallsFailing
        expr: |
          sum by (job, instance) (rate(dfsctl_call_errors_total{kind=~"failed|corrupt|no_space|overloaded|no_answer"}[5m]))
            / sum by (job, instance) (rate(dfsctl_call_duration_seconds_count[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of the calls to {{ $labels.instance }} fail. Read its log.

      - alert: DfsctlAuditLinesLost
        expr: increase(dfsctl_audit_lost_lines_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: The audit log of {{ $labels.log }} on {{ $labels.instance }} lacks lines. Check the disk of its directory.

      - alert: DfsctlCapHolding
        expr: sum by (job) (rate(dfsctl_cap_wait_seconds_total[1h])) > 0.01
        for: 1d
        labels: {severity: warning}
        annotations:
          summary: A cap has been slowing a user for a day. Run `dfsctl top caps`.

      - alert: DfsctlVolumeFailed
        expr: dfsctl_volume_failed == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.dir }} on {{ $labels.instance }} is out of use. Run `dfsctl node show`."

      - alert: DfsctlScannerFoundDamage
        expr: increase(dfsctl_scanner_damaged_total[6h]) > 0
        labels: {severity: warning}
        annotations:
          summary: A disk on {{ $labels.instance }} has corrupted replicas. Its log says which.

      - alert: DfsctlGatewayFailing
        expr: |
          sum by (job, instance) (rate(dfsctl_gateway_requests_total{status=~"5.."}[5m]))
            / sum by (job, instance) (rate(dfsctl_gateway_requests_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of the requests to the gateway {{ $labels.instance }} fail. Read its log.
