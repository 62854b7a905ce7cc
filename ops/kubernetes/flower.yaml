apiVersion: apps/v1
kind: Deployment
metadata: {name: prao-flower}
spec:
  replicas: 1 # its list of tasks is in its own memory
  selector:
    matchLabels: {app.kubernetes.io/name: prao-flower}
  template:
    metadata:
      labels: {app.kubernetes.io/name: prao-flower}
    spec:
      containers:
        - name: prao
          image: prao
          args: [prao, flower, --host, 0.0.0.0, --port, "5555"]
          ports: [{name: http, containerPort: 5555}]
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          readinessProbe:
            httpGet: {path: /healthcheck, port: http}
            timeoutSeconds: 5
---
apiVersion: v1
kind: Service
metadata: {name: prao-flower}
spec:
  selector: {app.kubernetes.io/name: prao-flower}
  ports: [{name: http, port: 5555, targetPort: http}]
