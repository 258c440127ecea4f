"""What does not work on AArch64 says so."""
from harness import error_line, run


def test_count_is_refused_in_one_line():
    assert "AArch64" in error_line(run("count", "-f", "main", "--", "true", status=125))


def test_node_has_native_frames_and_one_note(launch):
    profile = launch("node", "-e", "setTimeout(() => {}, 2000)", options=["--idle"])
    assert profile.function("uv_run").samples
    assert {frame.language for frame in profile.frames} - {"kernel"} == {"native"}
    assert sum("is not read on AArch64" in row.message for row in profile.warnings) == 1
