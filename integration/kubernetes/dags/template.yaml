apiVersion: v1
kind: Pod
spec:
  containers:
    - name: base
      image: another
      env: [{ name: FROM_TEMPLATE, value: "yes" }]
