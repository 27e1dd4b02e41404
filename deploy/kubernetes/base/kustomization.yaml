# Two servers behind a router. The secrets tumble-tls and tumble-tokens are yours to make: see docs/operations/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: tumble
resources:
  - namespace.yaml
  - servers.yaml
  - server-services.yaml
  - router.yaml
  - ../../nginx
