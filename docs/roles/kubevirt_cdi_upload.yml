# Without upload_host the task reads the CDIConfig, which CDI lets every authenticated user do.
# Optional: list and watch on events add recent warnings to a failed wait.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubevirt-cdi-upload
rules:
  - apiGroups: [upload.cdi.kubevirt.io]
    resources: [uploadtokenrequests]
    verbs: [create]
  # patch changes labels or the size, and binds a PVC that waits for its first consumer.
  # Without list and watch, a wait polls.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, list, watch, patch]
  # create is only for a missing volume.
  - apiGroups: [cdi.kubevirt.io]
    resources: [datavolumes]
    verbs: [get, list, watch, create, patch]
