"""Runs inside gdb: goes through `outer` by instructions, with a core and a backtrace at each."""
import json
import sys
from pathlib import Path

import gdb

sys.path.append(str(Path(__file__).parent))
MOST_IN_ONE_FUNCTION = 12

gdb.execute("break *outer")
gdb.execute("run")
from gdb_frames import frames_by_thread  # noqa: E402
from mappings import load_biases  # noqa: E402

folder = Path(gdb.convenience_variable("folder").string())
visits = {}
while gdb.newest_frame().name() != "main":
    function = gdb.newest_frame().name()
    visits[function] = visits.get(function, 0) + 1
    is_loader = "ld-linux" in (gdb.solib_name(gdb.newest_frame().pc()) or "")
    if not is_loader or visits[function] <= MOST_IN_ONE_FUNCTION:
        core = folder / f"core{sum(visits.values())}"
        gdb.execute(f"gcore {core}", to_string=True)
        print("FRAMES", json.dumps({"core": str(core), "threads": frames_by_thread(),
                                    "biases": load_biases(gdb.selected_inferior().pid)}))
    gdb.execute("stepi", to_string=True)
