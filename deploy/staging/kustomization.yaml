apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: evals-staging
resources:
  - ../base
images:
  # Add `newName` with the place to which you pushed it.
  - name: eval-pipeline
    newTag: staging
configMapGenerator:
  - name: eval-pipeline-suites
    behavior: merge
    files:
      - suites/suite.yaml
      - suites/cases.csv
      - suites/checks.py
patches:
  - target: {kind: PersistentVolumeClaim, name: eval-pipeline}
    patch: |-
      - {op: replace, path: /spec/resources/requests/storage, value: 20Gi}
