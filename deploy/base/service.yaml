apiVersion: v1
kind: Service
metadata:
  name: eval-pipeline
spec:
  selector:
    app.kubernetes.io/name: eval-pipeline
  ports:
    - {name: otlp-http, port: 4318, targetPort: otlp-http}
