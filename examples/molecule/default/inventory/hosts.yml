---
molecule:
  hosts:
    molecule-web:
  vars:
    vm_namespace: "{{ lookup('env', 'VM_NAMESPACE') | default('default', true) }}"
    vm_image: quay.io/containerdisks/fedora
    ansible_user: "{{ lookup('env', 'VM_USER') | default('fedora', true) }}"
    ansible_ssh_private_key_file: "{{ lookup('env', 'VM_SSH_KEY') | default('~/.ssh/id_ed25519', true) }}"
