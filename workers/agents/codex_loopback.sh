# Bash reads this before each of codex's commands. Codex empties no_proxy, which would send a test's
# requests to its own server, inside the sandbox, to the proxy that refuses them.
export no_proxy=localhost,127.0.0.1,::1 NO_PROXY=localhost,127.0.0.1,::1
