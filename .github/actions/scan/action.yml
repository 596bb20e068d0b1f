name: Goosy security scan
description: Fails on the flaws that a pull request introduces, and can upload all to code scanning

inputs:
  path:
    description: The file or folder to report on
    default: .
  base:
    description: Gate only on what is new since this commit; empty for all. It needs a checkout with history
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
  fail-on:
    description: The least severity that fails, or `never`; by default .goosy.toml's, else high
    default: ""
  args:
    description: More options of `goosy-mcp scan`, separated by spaces
    default: ""
  upload:
    description: "`true` uploads a full scan to code scanning, which needs `security-events: write`"
    default: "false"
  version:
    description: The tag of a release to download; by default this action's own. With no such tag, it is built from source
    default: ""
  repository:
    description: OWNER/NAME whose releases have it; by default this action's own
    default: ""
  program:
    description: A goosy-mcp that is already installed
    default: ""

outputs:
  exit-code:
    description: That of `goosy-mcp scan`
    value: ${{ steps.scan.outputs.exit-code }}
  sarif:
    description: The path of the full scan's SARIF, if `upload` is set and the scan has no gaps
    value: ${{ steps.scan.outputs.sarif }}

runs:
  using: composite
  steps:
    - id: install
      if: inputs.program == ''
      shell: bash
      env:
        VERSION: ${{ inputs.version || github.action_ref }}
        REPOSITORY: ${{ inputs.repository || github.action_repository }}
      run: bash "$GITHUB_ACTION_PATH/install.sh"
    - id: scan
      shell: bash
      env:
        PROGRAM: ${{ inputs.program || steps.install.outputs.program }}
        SCAN_PATH: ${{ inputs.path }}
        BASE: ${{ inputs.base }}
        FAIL_ON: ${{ inputs.fail-on }}
        ARGS: ${{ inputs.args }}
        UPLOAD: ${{ inputs.upload }}
      run: bash "$GITHUB_ACTION_PATH/scan.sh"
    - if: ${{ !cancelled() && steps.scan.outputs.sarif != '' }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.scan.outputs.sarif }}
        category: goosy
