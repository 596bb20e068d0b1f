# Each file here is sourced by .ci/run before the ignored tests, and can call its functions:
# debian, pypi, npm_packages, free_port and at_exit. Pin what comes from PyPI and npm.

command -v git >/dev/null || debian git
