---
# On a real cluster, CDI must publish the address of its upload proxy, and the default storage class needs snapshots.

- name: Make a raw disk
  ansible.builtin.copy:
    content: "{{ 'virtgo.\n' * 131072 }}"
    dest: "{{ output_dir }}/sent.img"
    mode: "0600"

- name: Upload a disk and download it again
  module_defaults:
    group/virtgo.kubevirt.kubevirt:
      namespace: "{{ test_namespace }}"
  block:
    # KubeVirt has had trouble with names that are long or have a dot.
    - name: Upload it
      virtgo.kubevirt.kubevirt_cdi_upload:
        name: &disk ubuntu-24.04-with-a-name-as-long-as-a-restored-one
        path: "{{ output_dir }}/sent.img"
        size: 32Mi
        upload_host_validate_certs: false

    - name: Give it to a stopped VM
      virtgo.kubevirt.kubevirt_vm:
        name: web
        run_strategy: Halted
        memory: 128Mi
        disks:
          - name: root
            volume:
              dataVolume:
                name: *disk

    - name: Download it in check mode, for real, again, and in check mode again
      virtgo.kubevirt.kubevirt_vm_export:
        vm: web
        dest: "{{ output_dir }}/{{ test_namespace }}.img"
      check_mode: "{{ item }}"
      loop: [true, false, false, true]
      register: runs

    - name: Take a snapshot
      virtgo.kubevirt.kubevirt_vm_snapshot:
        vm: web
        name: now

    - name: Download the snapshot, compressed
      virtgo.kubevirt.kubevirt_vm_export:
        snapshot: now
        volume: root
        format: gzip
        dest: "{{ output_dir }}/{{ test_namespace }}.img.gz"

- name: Compare both with what was sent, and look for what an export leaves behind
  ansible.builtin.shell:
    cmd: |
      set -eo pipefail
      cmp -n 1048576 sent.img {{ test_namespace }}.img
      gzip -dc {{ test_namespace }}.img.gz | cmp - {{ test_namespace }}.img
      kubectl --namespace {{ test_namespace }} get virtualmachineexports,secrets,pods,persistentvolumeclaims --output name
    chdir: "{{ output_dir }}"
    executable: bash
  changed_when: false
  register: left

- name: Check the results
  ansible.builtin.assert:
    that:
      - runs.results | map(attribute='changed') | list == [true, true, false, false]
      - runs.results[1].bytes_received == runs.results[1].size
      - "'virtgo-' not in left.stdout and 'export' not in left.stdout"
