---
# What an Ansible operator does to run one virtual appliance. It needs the permissions in ../rbac.yml.

- name: Wait until KubeVirt is deployed
  virtgo.kubevirt.kubevirt_resource_info:
    api_version: kubevirt.io/v1
    kind: KubeVirt
    namespace: "{{ appliance_kubevirt_namespace }}"
    wait: true
    wait_timeout: "{{ appliance_timeout }}"

- name: Create the appliance's configuration and data disk
  virtgo.kubevirt.kubevirt_resource:
    namespace: "{{ appliance_namespace }}"
    template: parts.yml.j2

- name: Create the VM and wait until its service answers
  virtgo.kubevirt.kubevirt_resource:
    namespace: "{{ appliance_namespace }}"
    template: machine.yml.j2
    wait_condition:
      type: Ready
    wait_timeout: "{{ appliance_timeout }}"
