apiVersion: v1
kind: Service
metadata:
  name: tumble
spec:
  selector: {app.kubernetes.io/name: tumble-router}
  ports: [{name: grpc, port: 50051}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tumble-router
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: tumble-router}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tumble-router}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 101
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: tumble-router}
      containers:
        - name: nginx
          image: nginxinc/nginx-unprivileged:1.28
          ports:
            - {name: grpc, containerPort: 50051}
          readinessProbe: {tcpSocket: {port: grpc}, periodSeconds: 5}
          livenessProbe: {tcpSocket: {port: grpc}, periodSeconds: 20}
          lifecycle:  # Delays shutdown until the Service has stopped sending new connections to this pod.
            preStop: {exec: {command: [sleep, "5"]}}
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/nginx/conf.d, readOnly: true}
            - {name: tls, mountPath: /etc/tumble/tls, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: tumble-router}}
        - {name: tls, secret: {secretName: tumble-tls}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tumble-router
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: tumble-router}
