---
# On a real cluster, CDI must publish the address of its upload proxy.

- name: Make a raw disk of zeros
  ansible.builtin.command: dd if=/dev/zero of={{ output_dir }}/disk.img bs=1024 count=1024
  changed_when: true

- name: Upload it in check mode, for real, again, and in check mode again
  virtgo.kubevirt.kubevirt_cdi_upload:
    pvc_name: uploaded
    pvc_namespace: "{{ test_namespace }}"
    path: "{{ output_dir }}/disk.img"
    checksum: sha256:30e14955ebf1352266dc2ff8067e68104607e750abb9d3b36582b8af909fcb58
    size: 100Mi
    upload_host_validate_certs: false
  check_mode: "{{ item }}"
  loop: [true, false, false, true]
  register: runs

- name: Check that it was sent once
  ansible.builtin.assert:
    that:
      - runs.results | map(attribute='changed') | list == [true, true, false, false]
      - runs.results | map(attribute='bytes_sent') | list == [0, 1048576, 0, 0]
      - runs.results | map(attribute='populated') | list == [false, true, true, true]
