# Workers, the API and autoscaling. Redis, Qdrant, Neo4j, Prometheus and KEDA are yours: see docs/deploying.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: prao
resources: [worker.yaml, api.yaml, flower.yaml, autoscaling.yaml, scraping.yaml]
images:
  - name: prao
    newName: registry.example.com/prao
    newTag: 0.1.0
patches:
  - path: every-pod.yaml
    target: {kind: Deployment}
