#!/bin/bash
# Usage: SETUP-SCRIPT MODULE...
# Prints the environment, loads the modules, sources the script, and prints the environment again.
xtask_setup=$1
shift
# macOS takes DYLD_LIBRARY_PATH and its like away from /usr/bin/env, so the shell prints the variables by itself.
xtask_print_variables() {
    local IFS=$'\n' xtask_name
    for xtask_name in $(compgen -e); do
        printf '%s=%s\0' "$xtask_name" "${!xtask_name-}"
    done
}
printf '\0@@before\0'
xtask_print_variables
if [ $# -gt 0 ]; then
    if ! type module >/dev/null 2>&1; then
        for xtask_init in "${MODULESHOME:-/nonexistent}/init/bash" /usr/share/lmod/lmod/init/bash \
            /usr/share/[Mm]odules/init/bash /opt/homebrew/opt/{lmod,modules}/init/bash; do
            # shellcheck source=/dev/null
            [ -f "$xtask_init" ] && source "$xtask_init" >&2 && break
        done
    fi
    type module >/dev/null 2>&1 || { echo 'neither Environment Modules nor Lmod is installed' >&2; exit 1; }
    for xtask_module in "$@"; do
        # Some versions of `module load` return success for a module that they didn't load.
        { module load "$xtask_module" && module is-loaded "$xtask_module"; } >&2 ||
            { echo "the module $xtask_module didn't load" >&2; exit 1; }
    done
fi
set --
if [ -n "$xtask_setup" ]; then
    # shellcheck source=/dev/null
    source "$xtask_setup" >&2 || exit
fi
printf '\0@@after\0'
xtask_print_variables
