# Each pod bakes one task of a wedge, without a server. Create the PersistentVolumeClaim `shots` yourself, and make sure
# that all pods can write to it.
apiVersion: batch/v1
kind: Job
metadata:
  name: tumble-wedge
spec:
  completionMode: Indexed
  completions: 5  # The number of tasks.
  parallelism: 5
  backoffLimitPerIndex: 3
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget}]
      - action: FailIndex  # Bad input or a failed gate would only fail again. The other tasks continue.
        onExitCodes: {operator: In, values: [2, 4]}
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001  # Any user who can write to the volume. Avoid fsGroup, which changes the group of every file.
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: bake
          image: tumble:1.0.0
          command: [tumble, batch, /shots/shot.json, --output=/shots/wedge, "--vary=friction=0.1:0.9:5"]
          args: ["--task=$(JOB_COMPLETION_INDEX)"]
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: shots, mountPath: /shots}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: shots, persistentVolumeClaim: {claimName: shots}}
        - {name: tmp, emptyDir: {}}
