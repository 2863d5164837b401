#!/bin/sh
# Stands for ssh: runs the command here, without the variables that a login on another host would lack.
while [ "${1#-}" != "$1" ]; do shift; done
shift
unset LD_PRELOAD $(env | grep -oE '^(TRACESYNC|SKEW)_[A-Z_]+')
exec sh -c "$*"
