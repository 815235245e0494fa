# `lockgate operator install --image IMAGE` fills in the image.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: lockgate-operator
  namespace: lockgate-system
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: lockgate-operator}
  template:
    metadata:
      labels: {app.kubernetes.io/name: lockgate-operator}
    spec:
      serviceAccountName: lockgate-operator
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {app.kubernetes.io/name: lockgate-operator}
      containers:
        - name: operator
          image: lockgate
          args: [operator, run, --listen, "0.0.0.0:8080"]
          env:
            - {name: LOCKGATE_HOME, value: /state}
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /state}
      volumes:
        - {name: state, emptyDir: {}}
