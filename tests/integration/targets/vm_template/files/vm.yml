---
apiVersion: kubevirt.io/v1
kind: VirtualMachine
metadata: {name: "${NAME}"}
spec:
  runStrategy: Halted
  template:
    spec:
      hostname: ${NAME}
      domain:
        cpu: {sockets: "${{SOCKETS}}"}
        memory: {guest: 1Gi}
        devices: {}
      volumes:
        - name: root
          containerDisk: {image: quay.io/kubevirt/cirros-container-disk-demo}
        - name: setup
          cloudInitNoCloud: {userData: "#cloud-config\npassword: ${PASSWORD}\n"}
