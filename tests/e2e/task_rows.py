"""Reads the tasks of a profile."""
from collections import Counter


def tasks_at_last_shot(profile, key):
    """How many tasks there were, by what `key` makes of their row and frames."""
    found = Counter()
    for row in profile.task_samples:
        if row.shot + row["count"] == profile.summary.shots:
            found[key(row, profile.frames_of(profile.stacks[row.stack_id]))] += row.tasks
    return found


def mean_tasks(profile, condition):
    return sum(row.tasks * row["count"] for row in profile.task_samples
               if condition(row)) / profile.summary.shots
