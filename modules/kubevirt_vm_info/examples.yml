- name: List the virtual machines of one application in every namespace
  virtgo.kubevirt.kubevirt_vm_info:
    label_selectors:
      - app=web
  register: web

- name: Wait until an installer has powered its virtual machine off
  virtgo.kubevirt.kubevirt_vm_info:
    namespace: default
    name: golden-image
    running: false
    wait: true
    wait_timeout: 1800

- name: Report on every virtual machine of a namespace
  virtgo.kubevirt.kubevirt_vm_info:
    namespace: default
    summary: true
  register: report
