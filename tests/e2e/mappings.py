"""From the addresses in a profile to those in its process."""
import os
from pathlib import Path

from machine import MACHINE


def load_biases(pid):
    """By module name. Of these programs, only one that is not position-independent lies low."""
    biases = {}
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        start = int(line.split("-")[0], 16)
        biases.setdefault(Path(line.split()[-1]).name, start if start >> 32 else 0)
    return biases


def pcs_of(profile, stack, biases):
    file_names = [os.path.basename(module.path) for module in profile.modules]
    return [int(frame.address, 16) + (biases[file_names[frame.module_id]] if frame.module else 0)
            for frame in profile.frames_of(stack) if not frame.inlined]


def agree_with_gdb(ours, theirs):
    """Ours lie inside the call, one byte before gdb's return addresses. On AArch64 gdb shows a
    system call that is to be made again by its first byte, and we by its last."""
    differences = [pc - address for address, pc in zip(ours, theirs)]
    is_set_back = MACHINE == "aarch64" and differences[0] == -3
    return set(differences[is_set_back:]) <= {0, 1}
