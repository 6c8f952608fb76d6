---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  port: 8080
---
apiVersion: v1
kind: Secret
metadata:
  name: login
stringData:
  password: open-sesame
