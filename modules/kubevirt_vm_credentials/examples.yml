---
- name: Let a colleague in, beside the key that Ansible uses
  virtgo.kubevirt.kubevirt_vm_credentials:
    namespace: default
    vm: web
    guest_user: fedora
    ssh_keys:
      - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB ansible
      - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIC colleague
    restart_if_required: true

- name: Remove that one key again
  virtgo.kubevirt.kubevirt_vm_credentials:
    namespace: default
    vm: web
    guest_user: fedora
    ssh_keys:
      - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIC
    state: absent

- name: Set the password for the console
  virtgo.kubevirt.kubevirt_vm_credentials:
    namespace: default
    vm: web
    guest_user: fedora
    guest_password: "{{ console_password }}"
