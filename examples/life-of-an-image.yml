---
# The whole life of an image: creates a VM, configures it over SSH through the API server, stops it,
# publishes its disk, and starts a fleet from that. A second run changes nothing; a new image_version builds again.
#
#   ansible-playbook examples/life-of-an-image.yml -e vm_namespace=default -e image_version=1
- name: Start a builder, unless this version is published
  hosts: localhost
  gather_facts: false
  vars: &settings
    vm_namespace: default
    image_version: "1"
    guest_user: fedora
    private_key_file: ~/.ssh/id_ed25519
    builder_name: builder-{{ image_version }}
  tasks:
    - name: Look for this version's disk
      virtgo.kubevirt.kubevirt_resource_info:
        api_version: cdi.kubevirt.io/v1beta1
        kind: DataVolume
        namespace: "{{ vm_namespace }}"
        name: web-base-{{ image_version }}
      register: published

    - name: Build it
      when: published.resources == []
      block:
        - name: Start a VM from the vendor's image
          virtgo.kubevirt.kubevirt_vm:
            name: "{{ builder_name }}"
            namespace: "{{ vm_namespace }}"
            state: started
            memory: 2Gi
            datavolumes:
              - name: "{vm}-root"
                source:
                  registry:
                    url: docker://quay.io/containerdisks/fedora:latest
                pvc:
                  storage: 10Gi
            cloud_init_nocloud:
              userData: |
                #cloud-config
                user: {{ guest_user }}
                ssh_authorized_keys:
                  - {{ lookup('ansible.builtin.file', private_key_file ~ '.pub') | to_json }}
            wait_for: ip
            wait_timeout: 900
          register: builder

        - name: Make it a host
          ansible.builtin.add_host:
            name: builder
            groups: builders
            ansible_host: "{{ builder.result.metadata.uid }}"
            ansible_user: "{{ guest_user }}"
            ansible_ssh_private_key_file: "{{ private_key_file }}"
            ansible_ssh_common_args: "{{ builder.ssh_args }} -o StrictHostKeyChecking=accept-new"
          changed_when: false
          # Check mode has made no guest to log in to.
          when: not ansible_check_mode or builder is not changed

- name: Configure the builder
  hosts: builders
  gather_facts: false
  # An image that is half configured must not be published.
  any_errors_fatal: true
  tasks:
    - name: Wait until it has booted
      ansible.builtin.wait_for_connection:
        timeout: 600

    # A real image would also end with: cloud-init clean --machine-id
    - name: Put into it what every VM is to have
      ansible.builtin.copy:
        content: "Built into the image.\n"
        dest: ~/image.txt
        mode: "0644"

- name: Publish the image, and start a fleet from it
  hosts: localhost
  gather_facts: false
  vars: *settings
  module_defaults:
    group/virtgo.kubevirt.kubevirt:
      namespace: "{{ vm_namespace }}"
  tasks:
    - name: Stop the builder
      virtgo.kubevirt.kubevirt_vm:
        name: "{{ builder_name }}"
        state: stopped
        wait: true
      when: published.resources == []

    - name: Publish its disk, and keep two versions
      virtgo.kubevirt.kubevirt_image:
        name: web-base
        version: "{{ image_version }}"
        vm: "{{ builder_name }}"
        keep_last: 2

    - name: Delete the builder
      virtgo.kubevirt.kubevirt_vm:
        name: "{{ builder_name }}"
        state: absent

    - name: Start a fleet from the image
      virtgo.kubevirt.kubevirt_fleet:
        vms: [web-1, web-2]
        state: started
        vm_defaults:
          memory: 2Gi
          datavolumes:
            - name: "{vm}-root"
              data_source:
                name: web-base
        wait: true
        wait_timeout: 900
