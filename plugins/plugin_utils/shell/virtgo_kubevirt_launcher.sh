#!/bin/sh
# Stands in for the executable where Ansible insists on copying the module for each task.
# This word makes Ansible pass the path of a JSON args file: WANT_JSON
exec "$VIRTGO_KUBEVIRT_EXECUTABLE" "$1"
