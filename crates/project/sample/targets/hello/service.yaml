apiVersion: v1
kind: Service
metadata:
  name: hello
  labels:
    lok8s.dev/name: hello
spec:
  selector:
    app.kubernetes.io/name: hello
  ports:
    - name: http
      port: 80
      targetPort: http
