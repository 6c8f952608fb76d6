---
- name: Reach a guest that has an agent
  module_defaults:
    group/virtgo.kubevirt.kubevirt:
      namespace: "{{ test_namespace }}"
  block:
    - name: Start it
      virtgo.kubevirt.kubevirt_vm:
        name: web
        run_strategy: Always
        memory: 1Gi
        spec:
          terminationGracePeriodSeconds: 0
        disks:
          - name: root
            volume:
              containerDisk:
                image: quay.io/containerdisks/fedora:latest
        cloud_init_nocloud:
          # SELinux keeps the agent away from authorized_keys without this.
          userData: |
            #cloud-config
            runcmd:
              - [setsebool, -P, virt_qemu_ga_manage_ssh, "on"]
        wait: true
        wait_timeout: 600

    - name: Ask its agent
      virtgo.kubevirt.kubevirt_vm_guest_info:
        vm: web
        wait: true
      register: guest

    - name: Wait for what never comes
      virtgo.kubevirt.kubevirt_vm:
        name: web
        state: started
        wait_condition:
          type: Never
        wait_timeout: 0
      register: waited
      failed_when: false

    - name: Read its console
      virtgo.kubevirt.kubevirt_vm_console_info:
        vm: web
        lines: 2
        screenshot: "{{ output_dir }}/screen.png"
      register: console

    - name: Let a user in, in check mode, for real, again, and in check mode again
      virtgo.kubevirt.kubevirt_vm_credentials:
        vm: web
        guest_user: fedora
        ssh_keys: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB
        guest_password: correct-horse
        restart_if_required: true
      check_mode: "{{ item }}"
      loop: [true, false, false, true]
      register: admitted

    - name: Log in at the console
      virtgo.kubevirt.kubevirt_vm_console:
        vm: web
        dialog:
          - send: ""
          - expect: "login:"
            send: fedora
          - expect: "Password:"
            send: correct-horse
          - expect: "$ "
            send: exit
        wait_timeout: 120
      check_mode: "{{ item }}"
      loop: [true, false]
      register: talked

    - name: Revoke the key
      virtgo.kubevirt.kubevirt_vm_credentials:
        vm: web
        guest_user: fedora
        state: absent
      register: revoked

- name: Check the results
  ansible.builtin.assert:
    that:
      - guest.os.id == 'fedora' and guest.hostname != ''
      - guest.filesystems | selectattr('mountPoint', 'eq', '/') | map(attribute='totalBytes') | first > 0
      - "'timed out' in waited.msg and waited.console_log != ''"
      - console.console_log != '' and console.console_log.splitlines() | length <= 2
      - console.screenshot is file
      - admitted.results | map(attribute='changed') | list == [true, true, false, false]
      - admitted.results[1].delivery == 'synchronized'
      - talked.results | map(attribute='steps_done') | list == [0, 4]
      - "'fedora' not in talked.results[1].console_log"
      - revoked is changed and revoked.ssh_keys == [] and revoked.delivery == 'on_its_way'
