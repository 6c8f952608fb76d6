---
- name: Ask the guest agent
  virtgo.kubevirt.kubevirt_vm_guest_info:
    namespace: default
    vm: web
  register: guest

- name: Show how full each filesystem is
  ansible.builtin.debug:
    msg: "{{ item.mountPoint }} holds {{ item.usedBytes }} of {{ item.totalBytes }} bytes"
  loop: "{{ guest.filesystems }}"

- name: Wait for the agent of a guest that is still booting
  virtgo.kubevirt.kubevirt_vm_guest_info:
    namespace: default
    vm: web
    wait: true
