description: Copies a folder to /shared. As on GitHub, links and modes are lost.
inputs:
  name: {}
  path: {}
  if-no-files-found: {}
  include-hidden-files: {}
  overwrite: {}
  compression-level: {}
  retention-days: {}
runs:
  using: composite
  steps:
    - id: work
      shell: bash
      working-directory: ${{ github.workspace }}
      env:
        NAME: ${{ inputs.name }}
        PATHS: ${{ inputs.path }}
      run: |
        mkdir -p /shared/artifacts
        rm -rf "/shared/artifacts/$NAME"
        [ ! -e "$PATHS" ] || cp -rL --no-preserve=mode "$PATHS" "/shared/artifacts/$NAME"
