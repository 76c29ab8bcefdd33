"""The Kubernetes executor: a pod for each attempt."""
