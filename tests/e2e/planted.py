"""Checks that the targets of several languages share."""
import json
import re


def assert_planted_shares(shares, profile, name_of=str):
    """For a target that has timed its functions heavy, light and waits."""
    truth = json.loads(profile.stderr.splitlines()[-1])
    counts = {name: profile.function(name_of(name)).samples for name in truth}
    total = sum(counts.values())
    assert total > 1000
    shares.assert_near({name: count / total for name, count in counts.items()}, truth, total,
                       bias=0.02)


def wrong_calls(profile, language):
    """For a target in which a_b_c is called by a_b alone, and that by a. Returns how many samples
    have those functions, and the stacks in which they are out of place."""
    count, wrong = 0, []
    for stack in profile.stacks:
        names = [frame.function.split(".")[-1] for frame in profile.frames_of(stack)
                 if frame.language == language]
        ours = [(i, name) for i, name in enumerate(names) if re.fullmatch("a(_.)*", name)]
        count += stack.samples if ours else 0
        callers = [*names[1:], "the root" if stack.complete else "[unknown]"]
        if any(name != "a" and callers[i] not in (name[:-2], "[unknown]") for i, name in ours):
            wrong.append((stack.samples, names))
    assert profile.function("[unknown]").samples < 0.02 * count
    return count, wrong
