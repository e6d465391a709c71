description: Restores the newest cache in /shared whose key starts with one of those given.
inputs:
  path: {}
  key: {}
  restore-keys: {}
outputs:
  cache-matched-key:
    value: ${{ steps.work.outputs.key }}
runs:
  using: composite
  steps:
    - id: work
      shell: bash
      working-directory: ${{ github.workspace }}
      env:
        PATHS: ${{ inputs.path }}
        KEY: ${{ inputs.key }}
        RESTORE_KEYS: ${{ inputs.restore-keys }}
      run: |
        for start in "$KEY" $RESTORE_KEYS; do
          newest=$(ls -t "/shared/caches/$start"* 2>/dev/null | head -n 1) || true
          [ -n "$newest" ] || continue
          tar -xPf "$newest"
          echo "key=${newest##*/}" >>"$GITHUB_OUTPUT"
          break
        done
