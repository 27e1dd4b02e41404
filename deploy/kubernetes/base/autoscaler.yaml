# deploy/prometheus/adapter.yaml provides the metric. Without it, the farm stays at minReplicas.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: tumble
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: tumble}
  minReplicas: 2
  maxReplicas: 20
  metrics:
    - type: External
      external:
        # Running bakes count too. Otherwise a busy farm with an empty queue would shrink.
        metric: {name: tumble_bakes_pending}
        target: {type: AverageValue, averageValue: "4"}  # A server's workers, which is its CPU limit.
