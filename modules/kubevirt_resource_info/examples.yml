- name: List the instancetypes of the cluster
  virtgo.kubevirt.kubevirt_resource_info:
    api_version: instancetype.kubevirt.io/v1beta1
    kind: VirtualMachineClusterInstancetype
  register: instancetypes

- name: Wait until KubeVirt is deployed, even if its definition is not installed yet
  virtgo.kubevirt.kubevirt_resource_info:
    api_version: kubevirt.io/v1
    kind: KubeVirt
    namespace: kubevirt
    wait: true
    wait_timeout: 900

- name: Wait until three pods of an application are ready
  virtgo.kubevirt.kubevirt_resource_info:
    kind: Pod
    namespace: default
    label_selectors:
      - app=web
    wait_count: 3
