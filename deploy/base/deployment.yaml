apiVersion: apps/v1
kind: Deployment
metadata:
  name: eval-pipeline
spec:
  # A store takes one daemon, and its SQLite files stay on one node.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: eval-pipeline
  template:
    metadata:
      labels:
        app.kubernetes.io/name: eval-pipeline
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The pod's first process then reaps the runs that a code server leaves behind.
      shareProcessNamespace: true
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: daemon
          image: eval-pipeline
          command: [eval-pipeline, daemon]
          workingDir: /suites
          envFrom:
            - configMapRef: {name: eval-pipeline}
            - secretRef: {name: eval-pipeline}
          resources:
            requests: {cpu: "1", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: suites, mountPath: /suites, readOnly: true}
        - name: receiver
          image: eval-pipeline
          command: [eval-pipeline, receive, suite.yaml, --host, 0.0.0.0, --port, "4318"]
          workingDir: /suites
          # With the providers' keys, so that it masks them in what it writes.
          envFrom:
            - configMapRef: {name: eval-pipeline}
            - secretRef: {name: eval-pipeline}
          ports:
            - {name: otlp-http, containerPort: 4318}
          readinessProbe:
            tcpSocket: {port: otlp-http}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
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
