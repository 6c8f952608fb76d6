---
# An Ansible operator passes its resource's name and namespace in ansible_operator_meta.
node_agent_name: "{{ ansible_operator_meta.name }}"
node_agent_namespace: "{{ ansible_operator_meta.namespace }}"
# The kind of that resource, which ../crd.yml defines.
node_agent_api_version: example.org/v1
node_agent_kind: NodeAgent
node_agent_image: registry.k8s.io/pause:3.10
node_agent_replicas: 2
node_agent_interval: 30
node_agent_timeout: 600
