---
# An Ansible operator passes its resource's name and namespace in ansible_operator_meta.
appliance_name: "{{ ansible_operator_meta.name }}"
appliance_namespace: "{{ ansible_operator_meta.namespace }}"
appliance_kubevirt_namespace: kubevirt
appliance_image: quay.io/containerdisks/fedora:latest
appliance_cores: 1
appliance_memory: 1Gi
appliance_data_size: 1Gi
appliance_authorized_keys: []
appliance_settings:
  log_level: info
  port: 8443
# The guest takes this long to start its service.
appliance_probe_delay: 120
appliance_timeout: 900
