#!/bin/sh
# `board` on an SSH host. It sends its arguments, each ended by a NUL, to the socket that ssh forwards.
# The answer is an exit code on one line, and then the text to print.

usage() {
  echo 'usage: board move <card> <column>
       board status <card> <text>
       board activity <card> working|waiting|question|none
       board session <card> <session-id>
       board description .'
}

case ${1-help} in
  help | --help) usage; exit 0 ;;
  move | status | activity | session | description) ;;
  *) usage >&2; exit 2 ;;
esac
if [ -z "$BIKUBE_CARD_ID" ]; then
  echo 'board: not running inside a Helix card' >&2
  exit 1
fi

if command -v perl >/dev/null 2>&1; then
  PERL_BADLANG=0 PERL_UNICODE=0 perl -MIO::Socket::UNIX -e '
    $SIG{ALRM} = sub { exit 4 }; $SIG{PIPE} = sub { exit 3 }; alarm 5;
    my $socket = IO::Socket::UNIX->new(Peer => $ENV{BIKUBE_SOCKET}) or exit 3;
    print $socket map { "$_\0" } @ARGV;
    $socket->shutdown(1);
    my ($code, $text) = do { local $/; <$socket> } =~ /\A(\d)\n(.*)\z/s or exit 3;
    alarm 0;
    print { $code ? *STDERR : *STDOUT } $text;
    exit $code' -- "$@"
elif command -v python3 >/dev/null 2>&1; then
  python3 -I -S -c '
import os, socket, sys
try:
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(5)
    connection.connect(os.environ["BIKUBE_SOCKET"])
    connection.sendall(b"".join(os.fsencode(word) + b"\0" for word in sys.argv[1:]))
    connection.shutdown(socket.SHUT_WR)
    code, text = connection.makefile("rb").read().split(b"\n", 1)
except socket.timeout:
    sys.exit(4)
except (OSError, KeyError, ValueError):
    sys.exit(3)
(sys.stderr if int(code) else sys.stdout).buffer.write(text)
sys.exit(int(code))' "$@"
else
  echo 'board: needs perl or python3 on this host' >&2
  exit 1
fi

code=$?
case $code in
  2) usage >&2 ;;
  3) echo "board: can't reach Helix from this host" >&2; code=1 ;;
  4) echo 'board: no answer from Helix' >&2; code=1 ;;
esac
exit $code
