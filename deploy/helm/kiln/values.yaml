# Built from deploy/container/Containerfile.
image:
  repository: kiln
  # Default: the chart's appVersion.
  tag: ""
  pullSecrets: []

# A Secret with the files of the `server` folder that `kiln secure` makes.
accessSecret: kiln-access

# More keys for every pod's configuration, such as `time-limit: 120`. They win over the chart's own.
config: {}

# With both of `nats` and `bucket`, there may be any number of front ends and workers.
cluster:
  nats: []
  bucket: ""
  # Secrets whose key `credentials` is the file for --nats-credentials and for --s3-credentials.
  natsSecret: ""
  s3Secret: ""

frontEnds:
  replicas: 1
  # Worker processes in each pod. kilnd sees the node's cores, not the pod's share.
  workers: 2
  # Keep the volume a quarter larger than the store, for compaction.
  maxSize: 40GB
  storage: 50Gi
  storageClassName: ""
  resources:
    requests: {cpu: "2", memory: 2Gi}
  nodeSelector: {}
  tolerations: []

# Only in a cluster. They open no port, and never get the access Secret.
workers:
  replicas: 2
  workers: 4
  maxSize: 4GB
  resources:
    requests: {cpu: "4", memory: 4Gi}
  nodeSelector: {}
  tolerations: []

# A volume of Mesa's driver trees, such as `persistentVolumeClaim: {claimName: mesa}`.
mesaDrivers: {}

# How long calls and jobs may go on once a pod is told to stop.
drainSeconds: 60

service:
  type: ClusterIP
  annotations: {}

# For the Prometheus operator.
podMonitor:
  enabled: false
  # A Secret whose key `token` may read all titles.
  tokenSecret: kiln-metrics
  # One of the names that `kiln secure` was given. Default: the Service's.
  serverName: ""
