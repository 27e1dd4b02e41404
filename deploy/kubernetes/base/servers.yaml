apiVersion: v1
kind: Service
metadata:
  name: tumble
spec:
  selector: {app.kubernetes.io/name: tumble-server}
  ports: [{name: grpc, port: 50051}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tumble
spec:  # There is no `replicas`, because applying it again would undo the autoscaler's choice.
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  selector:
    matchLabels: {app.kubernetes.io/name: tumble-server}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tumble-server}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false  # They would add TUMBLE_* variables, which clash with Tumble's own.
      terminationGracePeriodSeconds: 45  # Leaves time for preStop, --drain-seconds and a final checkpoint.
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: tumble-server}
      containers:
        - name: server
          image: tumble:1.0.0
          envFrom:
            - secretRef: {name: tumble-database}  # TUMBLE_SERVER_DATABASE
            - secretRef: {name: tumble-object-store}  # TUMBLE_SERVER_OBJECT_STORE and the AWS_* variables
          env:
            - {name: TUMBLE_SERVER_QUOTA, value: 1T}  # For the whole farm, which has no limit by default.
            - {name: TUMBLE_SERVER_CACHE_SIZE, value: 10G}
            - {name: TUMBLE_SERVER_TLS_CERT, value: /etc/tumble/tls/tls.crt}
            - {name: TUMBLE_SERVER_TLS_KEY, value: /etc/tumble/tls/tls.key}
            - {name: TUMBLE_SERVER_TOKEN_FILE, value: /etc/tumble/tokens/tokens}
            - {name: TUMBLE_SERVER_HEALTH_LISTEN, value: "0.0.0.0:50052"}  # gRPC probes cannot use TLS.
            - {name: TUMBLE_SERVER_METRICS_LISTEN, value: "0.0.0.0:9464"}
            - {name: TUMBLE_SERVER_PUBLIC_METRICS, value: "1"}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: health, containerPort: 50052}
            - {name: metrics, containerPort: 9464}
          # The probes only ask whether the server is alive. It must stay reachable while the quota is full, so
          # that jobs can be deleted, and keep its streams while the database or the object store is away.
          startupProbe: {grpc: {port: 50052, service: alive}, periodSeconds: 2, failureThreshold: 150}
          readinessProbe: {grpc: {port: 50052, service: alive}, periodSeconds: 5, timeoutSeconds: 5}
          livenessProbe: {grpc: {port: 50052, service: alive}, periodSeconds: 20, timeoutSeconds: 10, failureThreshold: 6}
          lifecycle:  # Delays the drain until the Service has stopped sending new connections to this pod.
            preStop: {exec: {command: [sleep, "10"]}}
          resources:  # The server derives its workers, threads and memory budget from these limits.
            requests: {cpu: "4", memory: 8Gi, ephemeral-storage: 20Gi}  # The cache, and the running bakes' files.
            limits: {cpu: "4", memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: cache, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: tls, mountPath: /etc/tumble/tls, readOnly: true}
            - {name: tokens, mountPath: /etc/tumble/tokens, readOnly: true}
      volumes:
        - {name: cache, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        - {name: tls, secret: {secretName: tumble-tls}}
        - {name: tokens, secret: {secretName: tumble-tokens}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tumble-server
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: tumble-server}
