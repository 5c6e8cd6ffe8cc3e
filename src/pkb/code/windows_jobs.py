"""Ending a program on Windows with all that it has started, also when pkb is killed: a job object does both."""

import ctypes
import sys
from contextlib import closing

import win32api
import win32con
import win32job

assert sys.platform == "win32"  # For the type checker.

CREATION_FLAGS = win32con.CREATE_SUSPENDED | win32con.CREATE_NO_WINDOW
"""A program starts suspended, since it must not start another before it is in its job."""


class JobObjects:
    """Has the methods of `reaper.Reaper`, and takes its place. Only the thread of one event loop may use this."""

    def __init__(self) -> None:
        self._by_pid: dict[int, object] = {}

    def start(self) -> None:
        """There is no process to start."""

    def watch(self, pid: int) -> None:
        """Puts the suspended process in a job of its own, and lets it run."""
        try:
            job = win32job.CreateJobObject(None, "")
            _set_limits(job, win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)
            with closing(win32api.OpenProcess(win32con.PROCESS_ALL_ACCESS, False, pid)) as process:
                win32job.AssignProcessToJobObject(job, process)
                self._by_pid[pid] = job
                # Python keeps no handle of the first thread, which the documented call would need.
                ctypes.windll.ntdll.NtResumeProcess(ctypes.c_void_p(int(process)))
        except win32api.error as error:
            raise OSError(None, error.strerror, None, error.winerror) from None

    def end(self, pid: int) -> None:
        if job := self._by_pid.get(pid):
            win32job.TerminateJobObject(job, 1)

    def release(self, pid: int) -> None:
        """Lets whatever a finished program has left running, such as an editor, live on."""
        if job := self._by_pid.pop(pid, None):
            _set_limits(job, 0)

    def close(self) -> None:
        self._by_pid.clear()


def _set_limits(job: object, flags: int) -> None:
    limits = win32job.QueryInformationJobObject(job, win32job.JobObjectExtendedLimitInformation)
    limits["BasicLimitInformation"]["LimitFlags"] = flags
    win32job.SetInformationJobObject(job, win32job.JobObjectExtendedLimitInformation, limits)
