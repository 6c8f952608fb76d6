---
- name: Upload an image into a new volume
  virtgo.kubevirt.kubevirt_cdi_upload:
    name: debian
    namespace: default
    path: ~/images/debian.qcow2
    checksum: "sha256:{{ debian_sha256 }}"
    size: 10Gi

- name: Upload into a volume that is waiting for it, through a proxy with a private authority
  virtgo.kubevirt.kubevirt_cdi_upload:
    name: installer
    namespace: default
    path: /srv/iso/installer.iso
    upload_host: https://cdi-uploadproxy.example.com
    upload_host_ca_cert: /etc/pki/cdi-uploadproxy.crt
