# Makes a ConfigMap from tumble.conf, for the router in ../kubernetes/base.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - name: tumble-router
    files: [tumble.conf]
