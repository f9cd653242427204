apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - volume.yaml
  - deployment.yaml
  - service.yaml
  - prune.yaml
# A generated name ends in a hash of the contents, so an edit rolls the pod.
configMapGenerator:
  - name: eval-pipeline
    literals:
      - EVAL_PIPELINE_STORE=/data/store
      - PYTHONUNBUFFERED=1
  # An overlay fills it.
  - name: eval-pipeline-suites
