description: Saves a cache in /shared. As on GitHub, one that exists can't change.
inputs:
  path: {}
  key: {}
runs:
  using: composite
  steps:
    - id: work
      shell: bash
      working-directory: ${{ github.workspace }}
      env:
        PATHS: ${{ inputs.path }}
        KEY: ${{ inputs.key }}
      run: |
        mkdir -p /shared/caches
        [ -e "/shared/caches/$KEY" ] || tar -cPf "/shared/caches/$KEY" --ignore-failed-read $PATHS
