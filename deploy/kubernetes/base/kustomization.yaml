# Two servers behind a router. Create the secrets tumble-tls and tumble-tokens yourself, as described in
# docs/operations/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: tumble
resources:
  - namespace.yaml
  - servers.yaml
  - server-services.yaml
  - router.yaml
  - ../../nginx
