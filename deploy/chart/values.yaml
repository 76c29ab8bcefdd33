# Build it from deploy/Dockerfile, with your providers, and push it to your registry.
image:
  repository: ""
  tag: ""  # The chart's appVersion if empty.
  pullPolicy: IfNotPresent
  pullSecrets: []

# As [core] executor: KubernetesExecutor, CeleryExecutor, both with a comma, or CeleryKubernetesExecutor.
executor: KubernetesExecutor

# The chart runs neither PostgreSQL nor a broker. Name Secrets that hold their addresses under the key `url`.
# Behind PgBouncer, the database's Secret also needs `direct-url`.
databaseSecret: ""
brokerSecret: ""

# A Secret with `fernet-key`, `jwt-secret` and `admin-password`. If empty, one is generated at the first install and
# kept ever after. Tools that only render the chart, such as Argo CD, would generate it anew each time: name one there.
keysSecret: ""

# Only the DAG processor reads the DAGs: from a bundle, from a volume, or else from the image's /opt/dags.
dags:
  # One entry of [dag_processor] dag_bundle_config_list. See docs/dag-sources.md.
  bundle: {}
  #   classpath: airflow.providers.git.bundles.git.GitDagBundle
  #   kwargs: {repo_url: "https://example.com/team/dags.git", tracking_ref: main, refresh_interval: 30}
  volume: {}
  #   persistentVolumeClaim: {claimName: dags}

# Settings by section, for every component and every task. No secrets: tasks can read these.
config: {}
#   api: {base_url: "https://tradewind.example.com", trusted_proxies: 10.0.0.0/8}

# Each component below may set any of these for itself.
defaults:
  resources: {}
  env: []
  envFrom: []
  volumes: []
  volumeMounts: []
  nodeSelector: {}
  tolerations: []
  affinity: {}
  annotations: {}
  terminationGracePeriodSeconds: 90
  podSecurityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  securityContext:
    allowPrivilegeEscalation: false
    capabilities: {drop: [ALL]}

apiServer:
  replicas: 2
  port: 8080
scheduler:
  replicas: 2
dagProcessor:
  replicas: 1
triggerer:
  replicas: 1
migration: {}
# Celery workers. They have this long to finish their tasks when they are replaced.
worker:
  replicas: 2
  args: []  # Such as [--queues, "default,heavy"].
  terminationGracePeriodSeconds: 3600
# The pods of the Kubernetes executor.
task: {}

# Where workers and pods report. The chart's own Service if empty.
executionApiUrl: ""

# Annotations, as for a cloud identity, of the servers' accounts and of the account that tasks run as.
serviceAccounts:
  server: {}
  task: {}

# Namespaces in which tasks and triggers may manage pods, as KubernetesPodOperator does. Whoever can create a pod can
# mount its namespace's Secrets, so prefer another one than the release's.
podNamespaces: []

ingress:
  host: ""  # No Ingress if empty.
  className: ""
  tlsSecret: ""
  annotations: {}
