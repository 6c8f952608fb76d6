---
- name: Stop the VM, since a running guest takes no new drive
  virtgo.kubevirt.kubevirt_vm:
    namespace: "{{ test_namespace }}"
    name: web
    state: stopped
    definition:
      spec:
        updateVolumesStrategy: null
    wait: true

- name: Add a drive to boot from
  virtgo.kubevirt.kubevirt_vm_disk:
    namespace: "{{ test_namespace }}"
    vm: web
    name: installer
    size: 1Gi
    type: cdrom
    boot_order: 1
  check_mode: "{{ item }}"
  loop: [true, false, false, true]
  register: drive

- name: Start the VM
  virtgo.kubevirt.kubevirt_vm:
    namespace: "{{ test_namespace }}"
    name: web
    state: started
    wait: true

- name: Eject the medium, and insert it again
  virtgo.kubevirt.kubevirt_vm_disk:
    namespace: "{{ test_namespace }}"
    vm: web
    name: installer
    type: cdrom
    state: "{{ item.0 }}"
  check_mode: "{{ item.1 }}"
  loop: "{{ ['ejected', 'present'] | product([true, false, false, true]) | list }}"
  register: media
  failed_when: media is failed and media.msg is not search('no empty CD-ROM drive, which needs KubeVirt 1.6|gate HotplugVolumes is on')

- name: Check the drive, and that a cluster that cannot eject changed nothing
  ansible.builtin.assert:
    that:
      - drive.results | map(attribute='changed') | list == [true, true, false, false]
      - boot_orders == {'installer':1, 'root':2}
      - media.results | map(attribute='changed') | list == ([true, true, false, false] * 2 if test_declarative_hotplug else [false] * 8)
      - media.results[1].result.spec.template.spec.domain.devices.disks | selectattr('cdrom', 'defined') | list | length == 1
      - media.results | map(attribute='restart_required', default=false) | select | list == []
      - (media.results[1].msg is defined) != test_declarative_hotplug
  vars:
    boot_orders: "{{ disks | selectattr('bootOrder', 'defined') | items2dict(key_name='name', value_name='bootOrder') }}"
    disks: "{{ drive.results[1].result.spec.template.spec.domain.devices.disks }}"
