conda_forge powershell 7.6.6
export PATH="$PATH:$TOOLS/powershell/bin"
