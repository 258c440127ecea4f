"""The completions, in their real shells, and the manual page keep in step with --help."""
import functools
import os
import pty
import re
import shutil
import subprocess
import tty

import pytest

from harness import ROOT, run

COMPLETIONS = ROOT / "contrib" / "completions"
MANUAL = ROOT / "contrib" / "packaging" / "stackshot.1"

# compopt works only at a prompt, and changes nothing in the list.
BASH = """
source /usr/share/bash-completion/bash_completion; source "$1"; shift
compopt() { :; }
for COMP_LINE; do
    read -ra COMP_WORDS <<<"$COMP_LINE"
    [[ $COMP_LINE == *" " ]] && COMP_WORDS+=("")
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1)) COMP_POINT=${#COMP_LINE} COMPREPLY=()
    _stackshot stackshot "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    printf '%s\\n' "${COMPREPLY[@]}" ===
done
"""

FISH = """
source $argv[1]/stackshot.fish
for line in $argv[2..]
    complete -C $line | cut -f 1
    echo ===
end
"""

# Tab completes, notes what was offered, and clears the line.
ZSH = """
fpath=($ZDOTDIR $fpath); autoload -U compinit; compinit -u -D
compadd() {
    local -a offered
    (( ${@[(I)-[ODA]]} )) || { builtin compadd -O offered "$@"; print -rl -- $offered >>offered }
    builtin compadd "$@"
}
offer() { zle complete-word; print '===' >>offered; BUFFER= }
unsetopt autolist automenu; zle -N offer; bindkey '^I' offer
"""


def in_bash(lines, folder, environment):
    return subprocess.check_output(["bash", "-c", BASH, "bash", COMPLETIONS / "stackshot.bash",
                                    *lines], cwd=folder, env=environment, text=True)


def in_fish(lines, folder, environment):
    return subprocess.check_output(["fish", "-c", FISH, COMPLETIONS, *lines], cwd=folder,
                                   env=environment, text=True)


def in_zsh(lines, folder, environment):
    (folder / ".zshrc").write_text(ZSH)
    shutil.copy(COMPLETIONS / "stackshot.zsh", folder / "_stackshot")
    keyboard, terminal = pty.openpty()
    tty.setraw(terminal)
    os.write(keyboard, "".join(line + "\t" for line in lines).encode() + b"exit\n")
    with subprocess.Popen(["timeout", "--foreground", "-s", "KILL", "100", "zsh", "-d", "-i"],
                          cwd=folder, stdin=terminal, stdout=terminal, stderr=terminal,
                          env={**environment, "ZDOTDIR": folder}, start_new_session=True):
        os.close(terminal)
        with pytest.raises(OSError), open(keyboard, "rb") as screen:
            screen.read()
    return (folder / "offered").read_text()


@functools.cache
def commands():
    return re.findall(r"^  stackshot ([a-z]+) ", run("--help").stdout, re.MULTILINE)


@functools.cache
def options_of(command):
    """Their letters, long names and values."""
    text = run(*command.split(), "--help").stdout
    return re.findall(r"^  (?:(-\w), |    )(--[\w-]+)(?: ([A-Z:]+)\b)?", text, re.MULTILINE)


def choices(*arguments):
    """Those that the answer to a wrong value lists."""
    message = run("report", *arguments, "?", "run.json", status=2).stderr
    listed = re.search(r"(?:one of|takes) (.*?)(?:, not |$)", message)[1]
    return set(re.split(", | or ", listed))


@pytest.mark.parametrize("shell", [in_bash, in_zsh, in_fish])
def test_a_shell_offers_what_the_help_lists(shell, tmp_path):
    assert len(commands()) >= 6
    (tmp_path / "run.json").touch()
    expected = {
        "stackshot ": set(commands()),
        "stackshot --format ": choices("--format"),
        "stackshot report --by ": choices("--by"),
        "stackshot diff --by ": {"site", "function", "module"},
        "stackshot report ru": {"run.json"},
        "stackshot -o ru": {"run.json"},
        "stackshot -n 5 -- sha256s": {"sha256sum"},
    }
    for command in ["", *commands()]:
        expected[f"stackshot {command} -"] = {word for option in options_of(command)
                                              for word in option[:2] if word}
        for letter, name, value in options_of(command):
            if value in ("N", "T", "HZ", "GLOB", "P"):
                expected[f"stackshot {command} {name} ru"] = set()

    environment = {"HOME": tmp_path, "PATH": "/usr/bin:/bin", "TERM": "xterm", "LANG": "C.UTF-8"}
    answers = shell(list(expected), tmp_path, environment).split("===\n")[:-1]
    assert dict(zip(expected, (set(answer.split()) for answer in answers))) == expected


def test_the_manual_page_has_every_command_and_option_and_no_other():
    rendered = subprocess.run(["groff", "-man", "-Tascii", "-P-cbou", "-ww", MANUAL],
                              capture_output=True, text=True, check=True)
    assert rendered.stderr == ""
    assert run("--version").stdout.strip() in rendered.stdout.splitlines()[-1]

    source = MANUAL.read_text().replace("\\-", "-")
    described = source.split(".SH COMMANDS")[1].split(".SH")[0]
    assert re.findall(r"\.TP\n\.B (\w+)", described) == commands()
    headings = re.sub(r"\\f[BIR]", "", source.split(".SH OPTIONS")[1].split(".SH")[0])
    documented = re.findall(r"\.TP\n(?:(-\w), )?(--[\w-]+)(?: ([A-Z:]+))?\n", headings)
    assert set(documented) == {option for command in ["", *commands()]
                               for option in options_of(command)}
