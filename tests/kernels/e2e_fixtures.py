"""A plugin that offers the fixtures of tests/e2e everywhere: a conftest.py serves one folder."""
from conftest import *  # noqa: F401,F403
