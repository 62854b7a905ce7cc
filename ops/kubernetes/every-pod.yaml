# What every Deployment shares: its settings, no privileges, and nowhere to write but two scratch folders.
apiVersion: apps/v1
kind: Deployment
metadata: {name: every}
spec:
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # they would set variables that begin with PRAO_
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: prao
          envFrom:
            - secretRef: {name: prao}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /var/lib/prao}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: home, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
