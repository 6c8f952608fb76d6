- name: Read one instance
  virtgo.kubevirt.vmi_info:
    namespace: default
    name: web
  register: web

- name: Wait until three instances of the web tier are ready
  virtgo.kubevirt.vmi_info:
    namespace: default
    label_selectors:
      - app=web
    wait_count: 3
    wait_timeout: 600

- name: Wait for the guest agent and ask it about the guest
  virtgo.kubevirt.vmi_info:
    namespace: default
    name: web
    wait_for: agent
    guest_info: true
