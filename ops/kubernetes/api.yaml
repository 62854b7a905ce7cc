apiVersion: apps/v1
kind: Deployment
metadata: {name: prao-api}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: prao-api}
  template:
    metadata:
      labels: {app.kubernetes.io/name: prao-api}
    spec:
      containers:
        - name: prao
          image: prao
          args: [prao, serve, --host, 0.0.0.0, --port, "8700"]
          ports: [{name: http, containerPort: 8700}]
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
---
apiVersion: v1
kind: Service
metadata: {name: prao-api}
spec:
  selector: {app.kubernetes.io/name: prao-api}
  ports: [{name: http, port: 8700, targetPort: http}]
