apiVersion: batch/v1
kind: CronJob
metadata:
  name: eval-pipeline-prune
spec:
  schedule: 17 3 * * *
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          # The volume is attached to the daemon's node.
          affinity:
            podAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - topologyKey: kubernetes.io/hostname
                  labelSelector:
                    matchLabels:
                      app.kubernetes.io/name: eval-pipeline
          securityContext:
            runAsNonRoot: true
            runAsUser: 1000
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: prune
              image: eval-pipeline
              command: [eval-pipeline, prune, --older-than, 90d, "--yes"]
              workingDir: /suites
              envFrom:
                - configMapRef: {name: eval-pipeline}
              securityContext:
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: data, mountPath: /data}
                - {name: suites, mountPath: /suites, readOnly: true}
          volumes:
            - name: data
              persistentVolumeClaim: {claimName: eval-pipeline}
            - name: suites
              configMap: {name: eval-pipeline-suites}
