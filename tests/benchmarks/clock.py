"""Processor time, which other work on the machine disturbs least."""

import resource
import time


def processor_time():
    """With that of the child processes that have ended."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime
