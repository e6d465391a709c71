description: Stands in for the action that keeps the installed xtask, and keeps nothing.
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
        test -n "$KEY"
