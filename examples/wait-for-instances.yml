---
# Waits until a number of VMIs with one label are ready. In a pod, such as a
# pipeline's, it uses the pod's service account, which needs docs/roles/vmi_info.yml.
- name: Wait for a set of VMIs
  hosts: localhost
  gather_facts: false
  vars:
    vm_namespace: default
    instance_label: app=workers
    instance_count: 3
  tasks:
    - name: Wait until enough of them are ready
      virtgo.kubevirt.vmi_info:
        api_version: kubevirt.io/v1alpha3
        namespace: "{{ vm_namespace }}"
        label_selectors:
          - "{{ instance_label }}"
        wait_count: "{{ instance_count }}"
        wait_timeout: 600
      register: instances

    - name: Name them
      ansible.builtin.debug:
        msg: "Found {{ instances.resources | map(attribute='metadata.name') | join(', ') }}"
