"""A `command` agent for tests. It keeps a journal of its own start and end times, and saves its prompts.

Its one argument is a folder. A shell script there, named `<card name>.<stage>` or `any.<stage>`, says what
to do. In it, `succeed` does what is done without one: write a spec, or a file named after the card.
"""

# It starts about a thousand times a run, and `json` and `subprocess` would treble the cost of each start.
import os
import sys
import time
from _json import encode_basestring_ascii as quoted
from _signal import SIGPIPE, SIGXFSZ

SUCCEED = """
succeed() {
  case $HELIX_STAGE in
    spec) for name in requirements design tasks; do
      printf '# %s\\n\\n- [ ] %s\\n' "$HELIX_CARD_NAME" "$HELIX_RUN_ID" > "$HELIX_SPEC_DIR/$name.md"; done ;;
    *) echo "$HELIX_RUN_ID" >> "$HELIX_CARD_NAME.txt" ;;
  esac
}
"""


def main(folder):
    given = {
        name: os.environ[f"HELIX_{name.upper()}"] for name in ("stage", "card_name", "run_id", "attempt")
    }

    def journal(event):
        texts = "".join(f'"{name}": {quoted(text)}, ' for name, text in {**given, "event": event}.items())
        with open(f"{folder}/journal", "a") as file:
            file.write(f'{{{texts}"at": {time.time()}, "pid": {os.getpid()}}}\n')

    prompt = sys.stdin.buffer.read()
    with open(f"{folder}/{given['run_id']}.prompt", "wb") as file:
        file.write(prompt)
    journal("start")
    script = "succeed"
    for name in ("any", given["card_name"]):
        if os.path.exists(path := f"{folder}/{name}.{given['stage']}"):
            with open(path) as file:
                script = file.read()
    environment = {**os.environ, "SCRIPTS": folder}
    shell = os.posix_spawnp("sh", ["sh", "-c", SUCCEED + script], environment, setsigdef=(SIGPIPE, SIGXFSZ))
    code = os.waitstatus_to_exitcode(os.waitpid(shell, 0)[1])
    journal("end")
    sys.exit(code)


if __name__ == "__main__":
    main(sys.argv[1])
