---
- name: Read the end of the serial console
  virtgo.kubevirt.kubevirt_vm_console_info:
    namespace: default
    vm: web
    lines: 50
  register: console

- name: Show it
  ansible.builtin.debug:
    msg: "{{ console.console_log.splitlines() }}"

- name: See what a Windows guest has on its screen
  virtgo.kubevirt.kubevirt_vm_console_info:
    namespace: default
    vm: desktop
    lines: 0
    screenshot: desktop.png
