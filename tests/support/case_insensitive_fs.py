"""A file system that keeps the spelling of names, but ignores their case and Unicode form, as macOS's does.

As a script, it serves the files of one folder at another: `case_insensitive_fs.py BACKING MOUNTPOINT`.
"""

import os
import sys
import unicodedata

from fuse import FUSE, Operations

UTIME_NOW = 2**30 - 1
UTIME_OMIT = 2**30 - 2


def folded(name):
    return unicodedata.normalize("NFD", name).casefold()


def stored_name(folder, name):
    """The spelling that the folder has for this name, or the name itself if it is new there."""
    if os.path.lexists(os.path.join(folder, name)) or not os.path.isdir(folder):
        return name
    return next((stored for stored in os.listdir(folder) if folded(stored) == folded(name)), name)


def attributes(status):
    found = {key: getattr(status, key) for key in ("st_mode", "st_nlink", "st_size", "st_uid", "st_gid", "st_ino")}
    return found | {"st_atime": status.st_atime_ns, "st_mtime": status.st_mtime_ns, "st_ctime": status.st_ctime_ns}


def time_to_set(asked, present):
    if asked == UTIME_OMIT:
        return present
    return asked


class CaseInsensitive(Operations):
    use_ns = True

    def __init__(self, backing):
        self.backing = backing

    def stored(self, path):
        if os.path.lexists(self.backing + path):
            return self.backing + path
        found = self.backing
        for name in path.strip("/").split("/"):
            found = os.path.join(found, stored_name(found, name))
        return found

    def getattr(self, path, handle=None):
        return attributes(os.fstat(handle) if handle else os.lstat(self.stored(path)))

    def readdir(self, path, handle):
        folder = self.stored(path)
        names = [".", "..", *os.listdir(folder)]
        return [(name, attributes(os.lstat(os.path.join(folder, name))), 0) for name in names]

    def open(self, path, flags):
        return os.open(self.stored(path), flags)

    def create(self, path, mode, info=None):
        return os.open(self.stored(path), os.O_RDWR | os.O_CREAT, mode)

    def read(self, path, size, offset, handle):
        return os.pread(handle, size, offset)

    def write(self, path, data, offset, handle):
        return os.pwrite(handle, data, offset)

    def release(self, path, handle):
        os.close(handle)

    def truncate(self, path, size, handle=None):
        os.truncate(handle or self.stored(path), size)

    def unlink(self, path):
        os.unlink(self.stored(path))

    def mkdir(self, path, mode):
        os.mkdir(self.stored(path), mode)

    def rmdir(self, path):
        os.rmdir(self.stored(path))

    def chmod(self, path, mode):
        os.chmod(self.stored(path), mode)

    def readlink(self, path):
        return os.readlink(self.stored(path))

    def symlink(self, path, target):
        os.symlink(target, self.stored(path))

    def link(self, path, target):
        os.link(self.stored(target), self.stored(path))

    def utimens(self, path, times=None):
        file = self.stored(path)
        if times is None or UTIME_NOW in times:
            os.utime(file, follow_symlinks=False)
            return
        status = os.lstat(file)
        accessed, modified = times
        new_times = (time_to_set(accessed, status.st_atime_ns), time_to_set(modified, status.st_mtime_ns))
        os.utime(file, ns=new_times, follow_symlinks=False)

    def rename(self, old, new):
        source, target = self.stored(old), self.stored(new)
        if source == target:
            target = os.path.join(os.path.dirname(target), os.path.basename(new))  # Only the spelling changes.
        os.rename(source, target)


if __name__ == "__main__":
    backing, mountpoint = sys.argv[1:]
    # The kernel caches by exact spelling, so a cached answer would outlive a change made under another one.
    no_caches = {"attr_timeout": 0, "entry_timeout": 0, "negative_timeout": 0}
    FUSE(CaseInsensitive(backing), mountpoint, foreground=True, nothreads=True, use_ino=True, **no_caches)
