---
# What every other target relies on: with no connection options, it reaches the test cluster and no other.

- name: Find the kubeconfig that is the default here
  ansible.builtin.assert:
    that:
      - test_kubeconfig == lookup('env', 'HOME') + '/.kube/config'
      - lookup('env', 'KUBECONFIG') == ''
      - lookup('env', 'K8S_AUTH_HOST') == ''

- name: Read the target's namespace through that default
  ansible.builtin.command: kubectl get namespace {{ test_namespace }} --output=jsonpath={.status.phase}
  register: phase
  changed_when: false
  failed_when: phase.stdout != 'Active'
