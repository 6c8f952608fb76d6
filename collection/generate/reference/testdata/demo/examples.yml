---
- name: Make a thing
  virtgo.kubevirt.demo:
    thing: a
