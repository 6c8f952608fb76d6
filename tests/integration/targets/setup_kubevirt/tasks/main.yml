---
# Says what this cluster's KubeVirt can do, so that a target requires one outcome and not either of two.

- name: Read KubeVirt's settings
  virtgo.kubevirt.kubevirt_resource_info:
    api_version: kubevirt.io/v1
    kind: KubeVirt
  register: setup_kubevirt_found

- name: Name what it can do
  ansible.builtin.set_fact:
    test_version: "{{ version }}"
    test_live_updates: "{{ settings.vmRolloutStrategy | default('LiveUpdate' if version is version('1.6', '>=') else 'Stage') == 'LiveUpdate' }}"
    test_kubevirt_migrates: "{{ 'LiveMigrate' in setup_kubevirt_found.resources[0].spec.workloadUpdateStrategy.workloadUpdateMethods | default([]) }}"
    test_declarative_hotplug: "{{ 'HotplugVolumes' not in gates and ('DeclarativeHotplugVolumes' in gates or version is version('1.9', '>=')) }}"
  vars:
    version: "{{ setup_kubevirt_found.resources[0].status.observedKubeVirtVersion | regex_search('[0-9]+[.][0-9]+[.][0-9]+') }}"
    settings: "{{ setup_kubevirt_found.resources[0].spec.configuration | default({}) }}"
    gates: "{{ settings.developerConfiguration.featureGates | default([]) }}"
