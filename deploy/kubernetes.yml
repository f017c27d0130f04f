# Replicas of agentgate on a PostgreSQL database that you provide. Set the image
# and the public address, make the secret, and route your ingress to the service.
#
#     kubectl create secret generic agentgate --from-file=app.json=agentgate-app.json \
#         --from-literal=database=postgres://...
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agentgate
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: agentgate}
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  template:
    metadata:
      labels: {app.kubernetes.io/name: agentgate}
    spec:
      automountServiceAccountToken: false
      # The service's own variables would otherwise share our prefix.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agentgate
          image: agentgate:dev
          env:
            - {name: AGENTGATE_PUBLIC_URL, value: "https://agentgate.example.com"}
            - {name: AGENTGATE_METRICS_ADDR, value: "0.0.0.0:9090"}
            - {name: AGENTGATE_CREDENTIALS_FILE, value: /credentials/app.json}
            - {name: GOMEMLIMIT, value: 800MiB}
            - name: AGENTGATE_DATABASE
              valueFrom:
                secretKeyRef: {name: agentgate, key: database}
          ports:
            - {name: http, containerPort: 8080}
            - {name: metrics, containerPort: 9090}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            failureThreshold: 6
          lifecycle:
            # Time for the ingress to stop sending webhooks here.
            preStop:
              sleep: {seconds: 5}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: credentials, mountPath: /credentials, readOnly: true}
      volumes:
        - name: credentials
          secret:
            secretName: agentgate
            defaultMode: 0440
            items: [{key: app.json, path: app.json}]
---
apiVersion: v1
kind: Service
metadata:
  name: agentgate
spec:
  selector: {app.kubernetes.io/name: agentgate}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: agentgate
spec:
  minAvailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: agentgate}
