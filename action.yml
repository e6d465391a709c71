name: Install xtask
description: Installs one release of cmake-xtask, checks its checksum, and puts it on PATH.
inputs:
  version:
    description: The release to install, such as 0.1.0.
    required: true
  sha256:
    description: The archive's checksum, or several with spaces between them for several platforms. The default is the one that is published beside it.
  url:
    description: The folder that holds the release's files. The default is that release of the repository which this action comes from.
runs:
  using: composite
  steps:
    - shell: bash
      env:
        VERSION: ${{ inputs.version }}
        SHA256: ${{ inputs.sha256 }}
        URL: ${{ inputs.url }}
        REPOSITORY: ${{ github.action_repository }}
      run: |
        version=${VERSION#v}
        url=${URL:-$GITHUB_SERVER_URL/$REPOSITORY/releases/download/v${version:?give the action a version}}
        folder=$RUNNER_TEMP/xtask-tool/bin
        read -r -d '' -a checksums <<<"$SHA256" || true
        sh "$GITHUB_ACTION_PATH/scripts/install.sh" "$url" "$folder" "${checksums[@]}"
        if [ "$("$folder/xtask" --version)" != "xtask $version" ]; then
          echo "error: $url holds another version than $version" >&2
          exit 1
        fi
        echo "$folder" >>"$GITHUB_PATH"
