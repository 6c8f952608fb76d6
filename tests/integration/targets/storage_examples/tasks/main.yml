---
- name: Run both examples
  ansible.builtin.command:
    argv:
      - ansible-playbook
      - "{{ test_examples }}/late-binding-claim.yml"
      - "{{ test_examples }}/failing-import.yml"
      - --extra-vars=claim_namespace={{ test_namespace }}
  register: examples
  changed_when: true

- name: List the volumes that are left
  ansible.builtin.command: kubectl get datavolumes,persistentvolumeclaims --namespace={{ test_namespace }} --output=name
  register: left
  changed_when: false

- name: Check what they said and left
  ansible.builtin.assert:
    that:
      - "'binds on first use, so it waits for its first consumer (bound: False)' in examples.stdout"
      - "'the transfer keeps failing; last error: Unable to connect to http data source' in examples.stdout"
      - "'(changed: True)' in examples.stdout and 'rescued=1' in examples.stdout"
      - left.stdout_lines | reject('search', '/prime-') | list == ['persistentvolumeclaim/scratch']
