---
# A PVC on a class that binds on first use stays Pending until a pod or a VM mounts it.
# That is its healthy state, so the wait succeeds at once and says why it is not bound.
- name: Create a PVC on a class that binds on first use
  hosts: localhost
  gather_facts: false
  vars:
    claim_namespace: default
    claim_class: late
  tasks:
    - name: Create the PVC
      virtgo.kubevirt.kubevirt_pvc:
        name: scratch
        namespace: "{{ claim_namespace }}"
        size: 100Mi
        access_modes: [ReadWriteOnce]
        storage_class_name: "{{ claim_class }}"
        wait: true
      register: claim

    - name: Say where it stands
      ansible.builtin.debug:
        msg: "{{ claim.msg }} (bound: {{ claim.bound }})"
