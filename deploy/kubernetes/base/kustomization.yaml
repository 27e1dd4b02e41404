# The servers of a farm. Bring PostgreSQL and an S3 bucket, and create the secrets tumble-database, tumble-object-store,
# tumble-tls and tumble-tokens yourself, as described in docs/operations/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: tumble
resources:
  - namespace.yaml
  - servers.yaml
  - autoscaler.yaml
  - ../../prometheus
