apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: fairlead-worker
spec:
  # More than one needs DATABASE_URL.
  replicas: 1
  serviceName: fairlead-worker
  selector:
    matchLabels: { app.kubernetes.io/name: fairlead-worker }
  template:
    metadata:
      labels: { app.kubernetes.io/name: fairlead-worker }
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: worker
          image: fairlead-worker
          ports: [{ name: http, containerPort: 8080 }]
          envFrom: [{ secretRef: { name: fairlead-worker } }]
          env:
            - { name: KUBECONFIG, value: /etc/kubeconfig/config }
            - { name: HOME, value: /tmp }
          startupProbe:
            httpGet: { path: /livez, port: http }
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: { path: /livez, port: http }
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 10
          resources:
            requests: { cpu: 250m, memory: 1Gi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: scratch, mountPath: /tmp }
            - { name: config, mountPath: /etc/fairlead, readOnly: true }
            - { name: kubeconfig, mountPath: /etc/kubeconfig, readOnly: true }
      volumes:
        - { name: scratch, emptyDir: {} }
        - { name: config, configMap: { name: fairlead-worker } }
        - { name: kubeconfig, secret: { secretName: fairlead-kubeconfig } }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: fairlead-worker
spec:
  selector: { app.kubernetes.io/name: fairlead-worker }
  ports: [{ name: http, port: 80, targetPort: http }]
