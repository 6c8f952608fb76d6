---
- name: Start a small machine that can migrate
  virtgo.kubevirt.kubevirt_vm:
    namespace: "{{ test_namespace }}"
    name: web
    run_strategy: Always
    spec:
      terminationGracePeriodSeconds: 0
      domain:
        memory:
          guest: 128Mi
        devices:
          interfaces:
            - name: default
              masquerade: {}
      networks:
        - name: default
          pod: {}
      volumes:
        - name: root
          containerDisk:
            image: quay.io/kubevirt/cirros-container-disk-demo
    wait: true
    wait_timeout: 600
  register: machine
