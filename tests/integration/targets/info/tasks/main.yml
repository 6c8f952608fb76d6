---
- name: Create two virtual machines, one of them stopped
  virtgo.kubevirt.kubevirt_vm:
    namespace: "{{ test_namespace }}"
    name: "{{ item.key }}"
    labels:
      app: workers
    run_strategy: "{{ item.value }}"
    spec:
      domain:
        memory:
          guest: 128Mi
        devices: {}
      volumes:
        - name: root
          containerDisk:
            image: quay.io/kubevirt/cirros-container-disk-demo
  loop: "{{ {'up': 'Always', 'down': 'Halted'} | dict2items }}"

- name: Wait for the instance's address
  virtgo.kubevirt.vmi_info:
    namespace: "{{ test_namespace }}"
    label_selectors:
      - app=workers
    wait_for: ip
    wait_timeout: 600
  register: instances

- name: Read it by name, under kubevirt.core's module name and in check mode
  virtgo.kubevirt.kubevirt_vmi_info:
    namespace: "{{ test_namespace }}"
    name: up
  check_mode: true
  register: named

- name: Wait until the other one is known to be stopped
  virtgo.kubevirt.kubevirt_vm_info:
    namespace: "{{ test_namespace }}"
    name: down
    running: false
    wait: true
  register: stopped

- name: Wait in vain for an instance of the stopped one
  virtgo.kubevirt.vmi_info:
    namespace: "{{ test_namespace }}"
    name: down
    wait: true
    wait_timeout: 0
  register: missing
  ignore_errors: true

- name: Check what was found
  ansible.builtin.assert:
    that:
      - instances is not changed and instances.api_found
      - instances.resources | map(attribute='metadata.name') | list == ['up']
      - instances.resources[0].status.interfaces[0].ipAddress | length > 0
      - named.resources[0].metadata.uid == instances.resources[0].metadata.uid
      - stopped.resources[0].status.printableStatus == 'Stopped'
      - missing is failed and 'nothing matches' in missing.msg
