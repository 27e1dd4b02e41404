apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: tumble
spec:
  replicas: 2  # Each server also needs a Service in server-services.yaml, and entries in the router's tumble.conf.
  serviceName: tumble-servers
  podManagementPolicy: Parallel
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
      terminationGracePeriodSeconds: 35  # Leaves time for --drain-seconds and a final checkpoint.
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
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
          env:
            - name: TUMBLE_SERVER_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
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
          # The probes only ask whether the server is alive. One with a full disk must stay reachable, to delete bakes.
          startupProbe: {grpc: {port: 50052, service: alive}, periodSeconds: 2, failureThreshold: 150}
          readinessProbe: {grpc: {port: 50052, service: alive}, periodSeconds: 5, timeoutSeconds: 5}
          livenessProbe: {grpc: {port: 50052, service: alive}, periodSeconds: 20, timeoutSeconds: 10, failureThreshold: 6}
          resources:  # The server derives its workers, threads and memory budget from these limits.
            requests: {cpu: "4", memory: 8Gi}
            limits: {cpu: "4", memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: tls, mountPath: /etc/tumble/tls, readOnly: true}
            - {name: tokens, mountPath: /etc/tumble/tokens, readOnly: true}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: tls, secret: {secretName: tumble-tls}}
        - {name: tokens, secret: {secretName: tumble-tokens}}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:  # Use a block device or a local disk. NFS is not supported.
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 100Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tumble-server
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: tumble-server}
