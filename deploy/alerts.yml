# Prometheus rules, for a scrape job named agentgate.
groups:
  - name: agentgate
    rules:
      - alert: AgentgateDown
        expr: absent(up{job="agentgate"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica is up, so pull requests get no check and cannot merge.

      - alert: AgentgateQueueStuck
        expr: max(agentgate_queue_oldest_seconds) > 300
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A review has waited for over five minutes. Look for "task failed" in the log, and at the rate limit.

      - alert: AgentgateTaskSetAside
        expr: max(agentgate_queue_set_aside_tasks) > 0
        labels: {severity: warning}
        annotations:
          summary: A task kept killing the process. Look for "task set aside" in the log, and at the memory limit.

      - alert: AgentgateCannotStoreEvents
        expr: sum(rate(agentgate_webhooks_total{code=~"5.."}[5m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Webhooks are being refused. The database is probably down or full.

      - alert: AgentgateRejectsSignatures
        expr: sum(rate(agentgate_webhooks_total{code="401"}[15m])) > 0 unless sum(rate(agentgate_webhooks_total{code="202"}[15m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Webhooks arrive, and none has a valid signature. The secret may differ from the App's.

      - alert: AgentgateReviewsIncomplete
        expr: sum(increase(agentgate_reviews_total{verdict="incomplete"}[15m])) > 3
        labels: {severity: warning}
        annotations:
          summary: Checks are failing because their reviews could not be completed.

      - alert: AgentgateReviewsSlow
        expr: histogram_quantile(0.95, sum by (le) (rate(agentgate_review_seconds_bucket[15m]))) > 20
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: One review in twenty takes over 20 seconds.

      - alert: AgentgateGitHubFailing
        expr: sum(rate(agentgate_github_calls_total{code=~"0|5.."}[10m])) / sum(rate(agentgate_github_calls_total[10m])) > 0.2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over a fifth of the calls to GitHub fail.

      - alert: AgentgateRateLimitLow
        expr: min by (installation, resource) (agentgate_github_rate_limit_remaining) < 200
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Installation {{ $labels.installation }} has nearly used up its {{ $labels.resource }} rate limit."
