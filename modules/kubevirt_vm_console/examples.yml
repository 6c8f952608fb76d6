---
- name: Log in, and bring up the network of an appliance
  virtgo.kubevirt.kubevirt_vm_console:
    namespace: default
    vm: router
    dialog:
      - send: ""
      - expect: "login:"
        send: admin
      - expect: "Password:"
        send: "{{ admin_password }}"
      - expect: "$ "
        send: sudo dhclient eth0
      - expect: "$ "
        send: exit

- name: Choose the second entry of a boot menu
  virtgo.kubevirt.kubevirt_vm_console:
    namespace: default
    vm: router
    wait_timeout: 60
    dialog:
      - expect: 'Select \[1-\d\]'
        regex: true
        send: "2"
        enter: false
