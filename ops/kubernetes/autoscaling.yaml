apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: prao-worker}
spec:
  scaleTargetRef: {name: prao-worker}
  minReplicaCount: 1 # never 0: workers are what fires timers and triggers
  maxReplicaCount: 20
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # Workers that keep up leave no backlog, however busy they are, so give them up one at a time.
        scaleDown:
          stabilizationWindowSeconds: 600
          policies: [{type: Pods, value: 1, periodSeconds: 120}]
  triggers:
    # Not the length of the broker's list, which holds only the first few new runs of each agent.
    - type: prometheus
      metadata:
        serverAddress: http://prometheus-operated.monitoring:9090
        query: max(prao_backlog{queue="prao"}) or 0 * max(prao_workers)
        threshold: "32" # waiting steps for each worker
        ignoreNullValues: "false" # metrics that cannot be read are an error, and no reason to scale down
