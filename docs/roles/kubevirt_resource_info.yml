# The permissions follow the kind in the task: list yours under resources. A search without a
# namespace, or for a cluster-wide kind, needs them in a ClusterRole.
# Optional: list on events adds recent warnings to a failed wait. A wait for a PVC whose
# class binds on first use needs get on storageclasses.
# Optional: list on pods, and get on pods/log and on VMIs, add console_log to a failed wait for a guest.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubevirt-resource-info
rules:
  # get reads by name, list by selector. Without watch, a wait polls.
  - apiGroups: [""]
    resources: [configmaps, pods]
    verbs: [get, list, watch]
