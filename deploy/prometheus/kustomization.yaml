# Puts the alert rules in a ConfigMap, for a Prometheus in the cluster to mount.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - name: tumble-alerts
    files: [alerts.yaml]
    options: {disableNameSuffixHash: true}
