---
# A Molecule scenario whose hosts are KubeVirt VMs. It needs this collection and no other, and uses your current kubeconfig:
#
#   cd examples && VM_NAMESPACE=default molecule test
#
# The image needs cloud-init, sshd and Python. Ansible reaches the guests through the API server.
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/inventory/
dependency:
  name: galaxy
  enabled: false
scenario:
  test_sequence:
    - destroy
    - create
    - converge
    - idempotence
    - destroy
