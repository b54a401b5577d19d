defaults: [failure_rate]
metrics: [failure_rate]
