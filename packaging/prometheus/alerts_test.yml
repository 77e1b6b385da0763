# Run by test/acceptance/alerts. A check without exp_alerts expects none.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: a failover is quiet, and a cluster without an active is not
    interval: 1m
    input_series:
      - {series: 'up{job="dfsctl", instance="a"}', values: 1+0x20}
      - {series: 'up{job="dfsctl", instance="b"}', values: 1+0x20}
      - {series: 'dfsctl_ha_state{job="dfsctl", instance="a", state="active"}', values: 1 1 1 0+0x17}
      - {series: 'dfsctl_ha_state{job="dfsctl", instance="b", state="active"}', values: 0 0 0 0 1+0x5 0+0x10}
    alert_rule_test:
      - {alertname: DfsctlNoActiveNameNode, eval_time: 4m}
      - alertname: DfsctlNoActiveNameNode
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: dfsctl, severity: critical}
            exp_annotations: {summary: "No NameNode is active, so nothing is served. Run `dfsctl ha status`."}

  - name: a cluster that is all down is not hidden by another, and other jobs are left alone
    interval: 1m
    input_series:
      - {series: 'up{job="dfsctl-old", instance="a"}', values: 0+0x10}
      - {series: 'up{job="web", instance="a"}', values: 0+0x10}
      - {series: 'up{job="dfsctl", instance="a"}', values: 1+0x10}
      - {series: 'dfsctl_ha_state{job="dfsctl", instance="a", state="active"}', values: 1+0x10}
    alert_rule_test:
      - alertname: DfsctlNoActiveNameNode
        eval_time: 2m
        exp_alerts:
          - exp_labels: {job: dfsctl-old, severity: critical}
            exp_annotations: {summary: "No NameNode is active, so nothing is served. Run `dfsctl ha status`."}
      - {alertname: DfsctlNodeDown, eval_time: 4m}
      - alertname: DfsctlNodeDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: dfsctl-old, instance: a, severity: warning}
            exp_annotations: {summary: "a does not answer scrapes."}

  - name: what is slow on and off is named, and what was slow for a moment is not
    interval: 1m
    input_series:
      - {series: 'dfsctl_datanode_slow{job="dfsctl", instance="a", datanode="dn1"}', values: 0+0x10 1 1 0 1 1 0 1 1 0 1 1}
      - {series: 'dfsctl_datanode_slow{job="dfsctl", instance="a", datanode="dn2"}', values: 0+0x15 1 1 0+0x5}
      - {series: 'dfsctl_volume_slow{job="dfsctl", instance="a", datanode="dn3", dir="/disk1"}', values: 0+0x10 1+0x10}
      - {series: 'dfsctl_volume_slow{job="dfsctl", instance="a", datanode="dn3", dir="/disk2"}', values: 0+0x21}
    alert_rule_test:
      - {alertname: DfsctlVolumeSlow, eval_time: 13m}
      - alertname: DfsctlNodeSlow
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: dfsctl, datanode: dn1, severity: warning}
            exp_annotations: {summary: "dn1 is far slower than the other DataNodes. Check its host and network."}
      - alertname: DfsctlVolumeSlow
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: dfsctl, datanode: dn3, dir: /disk1, severity: warning}
            exp_annotations: {summary: "/disk1 on dn3 is slow or frozen. Check the disk."}

  - name: problems go by their severity, and outlast a failover
    interval: 1m
    input_series:
      - {series: 'dfsctl_problem{job="dfsctl", instance="a", code="NODE_DEAD"}', values: 1+0x9 stale}
      - {series: 'dfsctl_problem{job="dfsctl", instance="b", code="NODE_DEAD"}', values: _x10 1+0x10}
      - {series: 'dfsctl_problem{job="dfsctl", instance="a", code="BLOCKS_MISSING"}', values: 0 0 0 2+0x17}
      - {series: 'dfsctl_problem{job="dfsctl", instance="a", code="SPACE_LOW"}', values: 0+0x20}
    alert_rule_test:
      - {alertname: DfsctlCriticalProblem, eval_time: 3m}
      - alertname: DfsctlCriticalProblem
        eval_time: 4m
        exp_alerts:
          - exp_labels: {job: dfsctl, code: BLOCKS_MISSING, severity: critical}
            exp_annotations: {summary: "`dfsctl status` reports BLOCKS_MISSING. The runbook has an entry for it."}
      - {alertname: DfsctlProblem, eval_time: 14m}
      - alertname: DfsctlProblem
        eval_time: 19m
        exp_alerts:
          - exp_labels: {job: dfsctl, code: NODE_DEAD, severity: warning}
            exp_annotations: {summary: "`dfsctl status` reports NODE_DEAD. The runbook has an entry for it."}

  - name: space that lasts a day, and space that lasts a week
    interval: 1m
    input_series:
      - {series: 'dfsctl_available_bytes{job="dfsctl", instance="a"}', values: 1440-1x120}
      - {series: 'dfsctl_available_bytes{job="dfsctl-roomy", instance="a"}', values: 10080-1x120}
    alert_rule_test:
      - {alertname: DfsctlSpaceRunningOut, eval_time: 30m}
      - alertname: DfsctlSpaceRunningOut
        eval_time: 2h
        exp_alerts:
          - exp_labels: {job: dfsctl, severity: warning}
            exp_annotations: {summary: "At this rate the cluster is full within two days. Run `dfsctl df -v`."}

  - name: a repair that is stuck, and one that moves
    interval: 1m
    input_series:
      - {series: 'dfsctl_repair_blocks{job="dfsctl-stuck", instance="a"}', values: 500x70}
      - {series: 'dfsctl_repair_left_seconds{job="dfsctl-stuck", instance="a"}', values: 0x70}
      - {series: 'dfsctl_repair_blocks{job="dfsctl-moving", instance="b"}', values: 500-1x70}
      - {series: 'dfsctl_repair_left_seconds{job="dfsctl-moving", instance="b"}', values: 30000-60x70}
    alert_rule_test:
      - {alertname: DfsctlRepairStalled, eval_time: 30m}
      - alertname: DfsctlRepairStalled
        eval_time: 65m
        exp_alerts:
          - exp_labels: {job: dfsctl-stuck, severity: warning}
            exp_annotations: {summary: "Repair has copied nothing for an hour. Run `dfsctl repair status`."}

  - name: three elections, and then more
    interval: 1m
    input_series:
      - {series: 'dfsctl_ha_term{job="dfsctl", instance="a"}', values: 1+1x10}
    alert_rule_test:
      - {alertname: DfsctlFrequentElections, eval_time: 3m}
      - alertname: DfsctlFrequentElections
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: dfsctl, severity: warning}
            exp_annotations: {summary: "The active NameNode keeps changing. Check the members' network and disks."}

  - name: what a node says of itself
    interval: 1m
    input_series:
      - {series: 'dfsctl_ready{job="dfsctl", instance="a"}', values: 0+0x20}
      - {series: 'dfsctl_ready{job="dfsctl", instance="b"}', values: 0+0x5 1+0x15}
      - {series: 'dfsctl_certificate_expiry_timestamp_seconds{job="dfsctl", instance="a"}', values: 605400+0x20}
      - {series: 'dfsctl_config_reload_failed{job="dfsctl", instance="a"}', values: 0 0 1+0x18}
      - {series: 'dfsctl_volume_failed{job="dfsctl", instance="a", dir="/disk1"}', values: 0+0x20}
      - {series: 'dfsctl_volume_failed{job="dfsctl", instance="a", dir="/disk2"}', values: 0 0 1+0x18}
      - {series: 'dfsctl_scanner_damaged_total{job="dfsctl", instance="a"}', values: 0+0x9 1+0x10}
    alert_rule_test:
      - {alertname: DfsctlNodeNotReady, eval_time: 14m}
      - alertname: DfsctlNodeNotReady
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: dfsctl, instance: a, severity: warning}
            exp_annotations: {summary: "a runs, but does not serve. Read its log."}
      - {alertname: DfsctlCertificateExpiring, eval_time: 9m}
      - alertname: DfsctlCertificateExpiring
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: dfsctl, instance: a, severity: critical}
            exp_annotations: {summary: "a will be locked out within a week. Run `dfsctl cert renew`."}
      - {alertname: DfsctlReloadFailed, eval_time: 6m}
      - alertname: DfsctlReloadFailed
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: dfsctl, instance: a, severity: warning}
            exp_annotations: {summary: "a could not start with its file as it is. Run `dfsctl config check`."}
      - {alertname: DfsctlVolumeFailed, eval_time: 2m}
      - alertname: DfsctlVolumeFailed
        eval_time: 4m
        exp_alerts:
          - exp_labels: {job: dfsctl, instance: a, dir: /disk2, severity: warning}
            exp_annotations: {summary: "/disk2 on a is out of use. Run `dfsctl node show`."}
      - {alertname: DfsctlScannerFoundDamage, eval_time: 9m}
      - alertname: DfsctlScannerFoundDamage
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: dfsctl, instance: a, severity: warning}
            exp_annotations: {summary: "A disk on a has corrupted replicas. Its log says which."}

  - name: one journal in two is slow
    interval: 1m
    input_series:
      - {series: 'dfsctl_journal_sync_duration_seconds_bucket{job="dfsctl", instance="a", le="0.5"}', values: 0+90x20}
      - {series: 'dfsctl_journal_sync_duration_seconds_bucket{job="dfsctl", instance="a", le="1"}', values: 0+100x20}
      - {series: 'dfsctl_journal_sync_duration_seconds_bucket{job="dfsctl", instance="a", le="+Inf"}', values: 0+100x20}
      - {series: 'dfsctl_journal_sync_duration_seconds_bucket{job="dfsctl", instance="b", le="0.5"}', values: 0+100x20}
      - {series: 'dfsctl_journal_sync_duration_seconds_bucket{job="dfsctl", instance="b", le="1"}', values: 0+100x20}
      - {series: 'dfsctl_journal_sync_duration_seconds_bucket{job="dfsctl", instance="b", le="+Inf"}', values: 0+100x20}
    alert_rule_test:
      - alertname: DfsctlJournalSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: dfsctl, instance: a, severity: warning}
            exp_annotations: {summary: "The journal's disk on a is slow, and changes may wait for it."}

  - name: faults count, and callers' mistakes do not
    interval: 1m
    input_series:
      - {series: 'dfsctl_call_duration_seconds_count{job="dfsctl", instance="a", op="create"}', values: 0+100x20}
      - {series: 'dfsctl_call_errors_total{job="dfsctl", instance="a", op="create", kind="failed"}', values: 0+10x20}
      - {series: 'dfsctl_call_duration_seconds_count{job="dfsctl", instance="b", op="stat"}', values: 0+100x20}
      - {series: 'dfsctl_call_errors_total{job="dfsctl", instance="b", op="stat", kind="not_found"}', values: 0+90x20}
      - {series: 'dfsctl_gateway_requests_total{job="dfsctl", instance="a", op="OPEN", status="200"}', values: 0+90x20}
      - {series: 'dfsctl_gateway_requests_total{job="dfsctl", instance="a", op="OPEN", status="503"}', values: 0+10x20}
      - {series: 'dfsctl_gateway_requests_total{job="dfsctl", instance="b", op="OPEN", status="404"}', values: 0+90x20}
    alert_rule_test:
      - alertname: DfsctlCallsFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: dfsctl, instance: a, severity: warning}
            exp_annotations: {summary: "Over 5% of the calls to a fail. Read its log."}
      - alertname: DfsctlGatewayFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: dfsctl, instance: a, severity: warning}
            exp_annotations: {summary: "Over 5% of the requests to the gateway a fail. Read its log."}

  - name: a cap that holds for a day, and one that held for two hours
    interval: 5m
    input_series:
      - {series: 'dfsctl_cap_wait_seconds_total{job="dfsctl-a", instance="a"}', values: 0+300x320}
      - {series: 'dfsctl_cap_wait_seconds_total{job="dfsctl-b", instance="b"}', values: 0+300x24 7200x296}
    alert_rule_test:
      - alertname: DfsctlCapHolding
        eval_time: 25h
        exp_alerts:
          - exp_labels: {job: dfsctl-a, severity: warning}
            exp_annotations: {summary: "A cap has been slowing a user for a day. Run `dfsctl top caps`."}

  - name: lost lines of the audit log
    interval: 1m
    input_series:
      - {series: 'dfsctl_audit_lost_lines_total{job="dfsctl", instance="a", log="reads"}', values: 0x5 40x5}
      - {series: 'dfsctl_audit_lost_lines_total{job="dfsctl", instance="a", log="changes"}', values: 0x11}
    alert_rule_test:
      - alertname: DfsctlAuditLinesLost
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: dfsctl, instance: a, log: reads, severity: warning}
            exp_annotations: {summary: "The audit log of reads on a lacks lines. Check the disk of its directory."}
