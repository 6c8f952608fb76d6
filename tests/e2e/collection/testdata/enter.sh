#!/bin/sh
# Runs a command with throwaway accounts. Call it in a mount namespace of its own, which is all
# that these mounts change.
# usage: enter.sh MACHINE TOOLS COMMAND...
set -eu
machine=$1 tools=$2
shift 2

for file in passwd group shadow; do mount --no-mtab --bind "$machine/$file" "/etc/$file"; done
chmod -R a+rX "$machine/public"

# The tools may lie in a folder that is closed to other users, such as /root. An empty one takes its place.
closed='' folder=$tools
while folder=$(dirname "$folder") && [ "$folder" != / ]; do
  if [ -n "$(find "$folder" -maxdepth 0 ! -perm -o=x)" ]; then closed=$folder; fi
done
if [ -n "$closed" ]; then
  mount --no-mtab --bind "$tools" "$machine/tools"
  mount --no-mtab -t tmpfs -o mode=755 tmpfs "$closed"
  mkdir -p "$tools"
  mount --no-mtab --bind "$machine/tools" "$tools"
fi

exec "$@"
