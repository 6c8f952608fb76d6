---
- name: Open SSH on a port of every node, where the inventory finds it
  virtgo.kubevirt.kubevirt_vm_service:
    namespace: default
    vm: web
    name: web-ssh
    type: NodePort
    ports:
      - port: 22

- name: Put a load balancer in front of the web server, and wait for its address
  virtgo.kubevirt.kubevirt_vm_service:
    namespace: default
    vm: web
    name: web
    type: LoadBalancer
    ports:
      - port: 80
        target_port: 8080
      - port: 443
        target_port: 8443
  register: service

- name: Delete a Service
  virtgo.kubevirt.kubevirt_vm_service:
    namespace: default
    name: web-ssh
    state: absent
