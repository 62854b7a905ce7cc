apiVersion: apps/v1
kind: Deployment
metadata: {name: prao-worker}
spec:
  # No `replicas`: autoscaling.yaml sets it.
  selector:
    matchLabels: {app.kubernetes.io/name: prao-worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: prao-worker}
    spec:
      terminationGracePeriodSeconds: 120 # for the steps in flight; one that is cut off is taken over
      containers:
        - name: prao
          image: prao
          args: [prao, worker, --concurrency, "16"]
          resources:
            requests: {cpu: 500m, memory: 768Mi}
            limits: {memory: 2Gi}
          # Holds up a rollout whose workers cannot start. No liveness probe: restarts mend no outage of Redis.
          readinessProbe:
            exec: {command: [python, -m, prao.runtime.alive]}
            periodSeconds: 30
            timeoutSeconds: 20
