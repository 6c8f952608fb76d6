---
- name: Create a plain claim
  ansible.builtin.include_tasks: four_runs.yml
  vars:
    change:
      name: plain
      size: 100Mi

- name: Create a blank disk
  ansible.builtin.include_tasks: four_runs.yml
  vars:
    change:
      name: disk
      size: 100Mi
      cdi_source:
        blank: true
      bind_immediately: true

- name: Check that it is filled
  ansible.builtin.assert:
    that:
      - runs.results[1].bound and runs.results[1].populated
      - runs.results[1].result.kind == 'PersistentVolumeClaim'
      - runs.results[1].data_volume.status.phase == 'Succeeded'

- name: Ask for another source
  virtgo.kubevirt.kubevirt_pvc:
    name: disk
    namespace: "{{ test_namespace }}"
    cdi_source:
      http:
        url: https://images.example.com/disk.qcow2
  register: refused
  failed_when: refused is changed or 'cdi_source is blank, but the task wants http' not in refused.msg

- name: Delete the disk
  ansible.builtin.include_tasks: four_runs.yml
  vars:
    change:
      name: disk
      state: absent

- name: Check that both of its objects are gone
  ansible.builtin.assert:
    that:
      - runs.results[2].result == {} and runs.results[2].data_volume == {}
