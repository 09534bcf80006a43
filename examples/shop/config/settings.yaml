apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  CACHE_ADDRESS: cache:11211
  CURRENCY: EUR
  FREE_SHIPPING_FROM: "50"
