---
# What an Ansible operator does to run an agent on every node, with its controller, and to report how that went.

- name: Deploy the agent
  block:
    - name: Apply the bundle and wait until every pod is ready
      virtgo.kubevirt.kubevirt_resource:
        namespace: "{{ node_agent_namespace }}"
        template: bundle.yml.j2
        wait: true
        wait_timeout: "{{ node_agent_timeout }}"
  rescue:
    - name: Report the cause on the operator's resource
      virtgo.kubevirt.kubevirt_resource:
        api_version: "{{ node_agent_api_version }}"
        kind: "{{ node_agent_kind }}"
        namespace: "{{ node_agent_namespace }}"
        name: "{{ node_agent_name }}"
        conditions:
          - type: Available
            status: false
            reason: DeploymentFailed
            message: "{{ ansible_failed_result.msg }}"

    - name: Fail, so that the operator tries again
      ansible.builtin.fail:
        msg: "{{ ansible_failed_result.msg }}"

- name: Report success on the operator's resource
  virtgo.kubevirt.kubevirt_resource:
    api_version: "{{ node_agent_api_version }}"
    kind: "{{ node_agent_kind }}"
    namespace: "{{ node_agent_namespace }}"
    name: "{{ node_agent_name }}"
    status:
      image: "{{ node_agent_image }}"
    conditions:
      - type: Available
        status: true
        reason: Deployed
