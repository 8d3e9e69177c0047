# Claude reads this before each command. Its own TMPDIR is one folder in /tmp, which all its sessions share.
export TMPDIR="$HELIX_TMPDIR"
