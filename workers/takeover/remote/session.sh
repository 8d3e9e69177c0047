# One session on an SSH host. $directory, $board, $hooks, $program and the card's variables are set above.

BIKUBE_BIN=$(mktemp -d "${TMPDIR:-/tmp}/helix-board.XXXXXXXX") || { rm -f "$BIKUBE_SOCKET"; exit 1; }
BIKUBE_CLAUDE_SETTINGS=$BIKUBE_BIN/claude.json
export BIKUBE_BIN BIKUBE_CLAUDE_SETTINGS
tidy() { rm -rf "$BIKUBE_BIN" "$BIKUBE_SOCKET"; }

# A trap would wait for the program to end, and so keep a hang-up from it. This pipe closes however we die.
mkfifo "$BIKUBE_BIN/alive"
(trap '' HUP INT QUIT TERM; read -r _ <"$BIKUBE_BIN/alive"; tidy) </dev/null >/dev/null 2>&1 &
exec 9>"$BIKUBE_BIN/alive"
trap : INT QUIT

printf %s "$board" >"$BIKUBE_BIN/board"
chmod 700 "$BIKUBE_BIN/board"
printf %s "$hooks" >"$BIKUBE_CLAUDE_SETTINGS"

case $directory in
  '~' | '~/'*) directory=$HOME${directory#?} ;;
  /*) ;;
  *) directory=$HOME/$directory ;;
esac
if cd "$directory" 2>/dev/null; then
  # The user's profile says where their agent is, and may reset the PATH, so `board` is added after it.
  printf 'PATH=$BIKUBE_BIN:$PATH\n%s\n' "$program" >"$BIKUBE_BIN/enter"
  case ${SHELL:=/bin/sh} in
    *csh) flags=-c ;;
    *) if [ -t 0 ]; then flags=-lic; else flags=-lc; fi ;;
  esac
  export SHELL
  "$SHELL" $flags 'exec /bin/sh "$BIKUBE_BIN/enter"' 9>&-
  code=$?
else
  printf 'error: this host has no folder %s\nhint: make it, or correct `ssh.directory`\n' "$directory" >&2
  code=1
fi
tidy
exit $code
