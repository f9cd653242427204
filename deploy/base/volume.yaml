apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: eval-pipeline
  annotations:
    # It holds the labels and the baselines.
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 100Gi
