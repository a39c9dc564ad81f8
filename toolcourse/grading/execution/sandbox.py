"""Confinement on Linux: Landlock for files, seccomp for system calls, and resource limits.

There are two layers, and a process may do only what both allow. The fork server applies the
outer one once, since it is slow to build. Each child adds the inner one. Neither relies on file
permissions or on limits that root can raise, so both also hold for root.
"""

import ctypes
import errno
import os
import signal
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from toolcourse.grading.execution.limits import MB, Limits
from toolcourse.notebooks import get_course_root

_PACKAGES = [Path(__file__).resolve().parents[3] / name for name in ("toolkit", "toolcourse")]
_SYSTEM_PATHS = """/lib /lib64 /usr/lib /usr/lib64 /usr/local/lib /usr/share/zoneinfo
    /etc/ld.so.cache /etc/localtime /etc/mime.types /etc/ssl/certs /dev/urandom"""

# Any other system call fails, including those that create a socket or execute a program.
_ALLOWED_SYSCALLS = """read write readv writev pread64 pwrite64 open openat close close_range lseek
    dup dup2 dup3 pipe pipe2 fcntl flock fsync fdatasync ftruncate stat fstat lstat newfstatat statx
    statfs fstatfs access faccessat faccessat2 readlink readlinkat getdents64 getcwd chdir fchdir
    mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2 umask mmap munmap mremap mprotect
    madvise mincore brk membarrier futex set_robust_list set_tid_address rseq sched_yield
    sched_getaffinity getcpu rt_sigaction rt_sigprocmask rt_sigreturn rt_sigtimedwait sigaltstack
    restart_syscall pause alarm setitimer getitimer nanosleep clock_nanosleep clock_gettime
    clock_getres gettimeofday time times getrusage getrlimit sysinfo uname getrandom getpid getppid
    gettid getuid geteuid getgid getegid select pselect6 poll ppoll epoll_create1 epoll_ctl
    epoll_wait epoll_pwait epoll_pwait2 eventfd2 sendto recvfrom recvmsg getsockname getpeername
    getsockopt shutdown exit exit_group"""
# The fork server needs these to fork and confine a child. The inner layer restricts them.
_SERVER_SYSCALLS = """clone wait4 kill tgkill prlimit64 prctl seccomp landlock_create_ruleset
    landlock_add_rule landlock_restrict_self"""
# Landlock does not protect a file's mode, owner or times, so these report success and do nothing.
_IGNORED_SYSCALLS = "chmod fchmod fchmodat fchown utimensat"
_CLONE_THREAD, _PR_SET_PDEATHSIG, _F_SETOWN, _F_SETOWN_EX = 0x10000, 1, 8, 15


def find_unavailable_reason() -> str:
    """Return the reason that this machine cannot confine code, or "" if it can."""
    if sys.platform != "linux":
        return "it needs Linux"
    try:
        import py_landlock
        import pyseccomp  # noqa: F401

        py_landlock.get_abi_version()
    except Exception as error:  # The bindings raise several types for a missing library.
        return f"it needs Landlock (Linux 5.13 or later) and libseccomp: {error}"
    return ""


def confine_server(root_directory: Path, private: Iterable[Path]) -> None:
    """Apply the outer layer: read Python except `private`, and write only in `root_directory`."""
    if sys.platform != "linux":
        raise OSError("Confinement needs Linux.")
    import socket
    import termios

    import pyseccomp as seccomp
    from py_landlock import AccessFs, Landlock

    # In a checkout the course's root holds the solutions, the tests' answers and .git.
    hidden = {
        path.resolve() for path in (*private, get_course_root(), *find_package_paths("content"))
    }
    files = Landlock(strict=False).allow_read_write(root_directory)
    files.add_path_rule(
        root_directory, access=AccessFs.REFER
    )  # To move a file between directories.
    files.add_path_rule(os.devnull, access=AccessFs.READ_FILE | AccessFs.WRITE_FILE)
    for root in _find_readable_paths():
        for path, is_readable in _exclude_hidden(root, hidden):
            listing = AccessFs.READ_DIR if path.is_dir() else AccessFs(0)
            files.add_path_rule(
                path, access=listing | (AccessFs.READ_FILE if is_readable else listing)
            )
    files.apply()

    calls = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))
    for name in (*_ALLOWED_SYSCALLS.split(), *_SERVER_SYSCALLS.split()):
        if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) != -1:  # An older libseccomp.
            calls.add_rule(seccomp.ALLOW, name)
    for name in _IGNORED_SYSCALLS.split():
        calls.add_rule(seccomp.ERRNO(0), name)
    # seccomp cannot inspect clone3's flags. On ENOSYS, libc falls back to clone.
    calls.add_rule(seccomp.ERRNO(errno.ENOSYS), "clone3")
    # asyncio wakes itself through a connected pair, which can reach nothing else.
    stream = seccomp.Arg(1, seccomp.MASKED_EQ, 0xF, socket.SOCK_STREAM)
    calls.add_rule(seccomp.ALLOW, "socketpair", seccomp.Arg(0, seccomp.EQ, socket.AF_UNIX), stream)
    for request in (termios.FIONBIO, termios.FIOCLEX, termios.FIONCLEX, termios.TCGETS):
        calls.add_rule(seccomp.ALLOW, "ioctl", seccomp.Arg(1, seccomp.EQ, request))
    calls.load()


def confine_child(scratch_directory: Path, limits: Limits) -> None:
    """Apply the inner layer: write only in `scratch_directory`; start or signal no process."""
    if sys.platform != "linux":
        raise OSError("Confinement needs Linux.")
    import resource

    import pyseccomp as seccomp
    from py_landlock import AccessFs, Landlock

    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
    # The launcher stops a step at lower limits. These apply between its polls.
    for kind, limit in (
        (resource.RLIMIT_AS, 2 * limits.memory + 2048 * MB),
        (resource.RLIMIT_CPU, int(2 * limits.notebook_seconds) + 1),
        (resource.RLIMIT_FSIZE, 16 * MB),
        (resource.RLIMIT_NOFILE, 128),
        (resource.RLIMIT_CORE, 0),
    ):
        hard_limit = resource.getrlimit(kind)[1]
        limit = limit if hard_limit == resource.RLIM_INFINITY else min(limit, hard_limit)
        resource.setrlimit(kind, (limit, limit))

    files = Landlock(strict=False).allow_read_write(scratch_directory)
    files.add_path_rule(scratch_directory, access=AccessFs.REFER)
    files.add_path_rule(os.devnull, access=AccessFs.READ_FILE | AccessFs.WRITE_FILE)
    files.allow_read(*(path for path in _find_readable_paths() if path.is_dir()))
    files.add_path_rule(
        *(p for p in _find_readable_paths() if not p.is_dir()), access=AccessFs.READ_FILE
    )
    files.apply()

    calls = seccomp.SyscallFilter(seccomp.ALLOW)
    deny = seccomp.ERRNO(errno.EPERM)
    calls.add_rule(deny, "clone", seccomp.Arg(0, seccomp.MASKED_EQ, _CLONE_THREAD, 0))
    calls.add_rule(deny, "prlimit64", seccomp.Arg(2, seccomp.NE, 0))
    calls.add_rule(deny, "prctl")
    for name in ("kill", "tgkill"):
        calls.add_rule(deny, name, seccomp.Arg(0, seccomp.NE, os.getpid()))
    # Before Linux 6.12 and 6.2, Landlock misses a signal sent through a descriptor's owner,
    # and a file emptied by opening it without the right to write.
    for command in (_F_SETOWN, _F_SETOWN_EX):
        calls.add_rule(deny, "fcntl", seccomp.Arg(1, seccomp.MASKED_EQ, 0xFFFFFFFF, command))
    for name, argument_index in (("open", 1), ("openat", 2)):
        for mode in (os.O_RDONLY, 3):
            flags = seccomp.Arg(
                argument_index, seccomp.MASKED_EQ, os.O_TRUNC | 3, os.O_TRUNC | mode
            )
            calls.add_rule(deny, name, flags)
    calls.load()


def find_package_paths(name: str) -> list[Path]:
    """Return the path of `name` in this and every other installed copy of `toolcourse`."""
    roots = [str(_PACKAGES[0].parent), *_find_site_directories()]
    return [Path(root, "toolcourse", name) for root in roots]


def _find_site_directories() -> list[str]:
    return [*site.getsitepackages(), *(p for p in sys.path if p.endswith("-packages"))]


@cache
def _find_readable_paths() -> list[Path]:
    """Return the paths of Python, its packages and the system libraries."""
    python = [sysconfig.get_path("stdlib"), f"{sys.base_prefix}/lib", *map(str, _PACKAGES)]
    paths = {
        Path(path).resolve()
        for path in (*python, *_find_site_directories(), *_SYSTEM_PATHS.split())
    }
    return sorted(path for path in paths if path.exists())


def _exclude_hidden(path: Path, hidden: set[Path]) -> Iterator[tuple[Path, bool]]:
    """Yield paths that cover `path` except `hidden`, since Landlock allows only whole trees.

    The flag is False for a directory that may only be listed, which importing requires.
    """
    if path in hidden:
        return
    if not any(path in hidden_path.parents for hidden_path in hidden):
        yield path, True
        return
    if str(path) in sys.path or (path / "__init__.py").exists():
        yield path, False
    for child in path.iterdir():
        if not child.is_symlink():
            yield from _exclude_hidden(child, hidden)
