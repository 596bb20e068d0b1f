# Each file here is sourced by .ci/run before the ignored tests, and can call its functions:
# debian, pypi, npm_packages, conda_forge, free_port and at_exit. Pin what does not come from Debian.

command -v git >/dev/null || debian git
