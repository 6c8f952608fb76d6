---
- name: Take a small machine through its life
  ansible.builtin.include_tasks: four_runs.yml
  loop:
    - status: Running
      options:
        run_strategy: Always
        memory: 256Mi
        disks:
          - name: root
            volume:
              containerDisk:
                image: quay.io/kubevirt/cirros-container-disk-demo
    - status: Running
      options: {cpu_cores: "2", restart_if_required: true}
    - status: Stopped
      options: {state: stopped, grace_period_seconds: 0}
    - status: Running
      options: {state: started}
    - options: {state: absent}
  loop_control:
    loop_var: change
