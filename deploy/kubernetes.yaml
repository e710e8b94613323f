# Three ogives, for a NATS cluster that already runs at nats:4222.
# docs/deploy.md shows how to build the image and make the Secret named ogive.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ogive
  labels: { app.kubernetes.io/name: ogive }
spec:
  replicas: 3
  selector:
    matchLabels: { app.kubernetes.io/name: ogive }
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  template:
    metadata:
      labels: { app.kubernetes.io/name: ogive }
    spec:
      automountServiceAccountToken: false
      # A Service named nats or ogive would otherwise set NATS_* and OGIVE_* variables.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: ogive }
      containers:
        - name: ogive
          image: ogive:local # replace with the name that you pushed
          args: ["serve", "--http", "0.0.0.0:8420"]
          env:
            - { name: NATS_URL, value: "nats://nats:4222" }
            - { name: NATS_USER, value: service }
          envFrom:
            - secretRef: { name: ogive }
          ports:
            - { name: http, containerPort: 8420 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 45
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 2
          # Refits take their cores and their memory from the limits. With no CPU limit
          # they would use every core of the node.
          resources:
            requests: { cpu: "2", memory: 2Gi }
            limits: { cpu: "2", memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
---
apiVersion: v1
kind: Service
metadata:
  name: ogive
  labels: { app.kubernetes.io/name: ogive }
spec:
  selector: { app.kubernetes.io/name: ogive }
  ports:
    - { name: http, port: 8420, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ogive
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: ogive }
