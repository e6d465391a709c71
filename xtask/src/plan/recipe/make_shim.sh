#!/bin/sh
# Make before 4.4 aborts on a jobserver that is named by path, but takes the same pipe as descriptors.
case $MAKEFLAGS in
*--jobserver-auth=fifo:*)
    pipe=${MAKEFLAGS##*--jobserver-auth=fifo:}
    exec 8<>"${pipe%% *}" 9>&8
    export MAKEFLAGS='-j --jobserver-fds=8,9'
    ;;
esac
exec @MAKE@ "$@"
