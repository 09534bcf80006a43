apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels:
      app: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}
    spec:
      containers:
        - name: memcached
          image: memcached:{{ .Chart.AppVersion }}
          args: ["--memory-limit={{ .Values.memoryMb }}"]
          ports:
            - name: memcache
              containerPort: 11211
