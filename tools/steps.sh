# shellcheck shell=bash
# What tools/demo and tools/test share. They run from the repository's root, through make.

# The steps are ordered here, so the calling make's job slots and folder messages have no place.
unset MAKEFLAGS MFLAGS MAKELEVEL

# Points make and the tests at a sandbox that only this script uses, and stops it however the script ends.
use_own_sandbox() {
  export SANDBOX=$PWD/build/sandbox-$1
  export SANDBOX_KUBECONFIG=$SANDBOX/kubeconfig
  trap 'exit 130' INT
  trap 'exit 143' TERM HUP
  trap clean_up EXIT
  make -s sandbox-down
}

clean_up() {
  local status=$? job
  trap '' INT TERM HUP
  for job in $(jobs -p); do kill -- "-$job" 2>/dev/null || true; done
  wait
  if [ -e "$SANDBOX/pid" ]; then echo "==> Stopping the sandbox"; fi
  make -s sandbox-down || status=1
  exit "$status"
}

# Runs a command beside the script, in a process group that clean_up can end whole.
background() {
  set -m
  "$@" </dev/null &
  set +m
}
