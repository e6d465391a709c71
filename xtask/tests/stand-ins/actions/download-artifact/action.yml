description: Copies a folder from /shared, and fails if it is missing.
inputs:
  name: {}
  path: {}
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
        cp -r "/shared/artifacts/$NAME" "$PATHS"
