"""What the file system under a study can be trusted with."""

from pathlib import Path

import psutil

_LOCAL = {
    *("ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "tmpfs", "overlay"),
    *("apfs", "hfs", "ufs", "ntfs", "refs"),
}


def filesystem_of(path: Path) -> str:
    resolved = path.resolve()
    mounts = [m for m in psutil.disk_partitions(all=True) if resolved.is_relative_to(m.mountpoint)]
    # Of two mounts on one folder, the later hides the earlier.
    nearest = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return nearest.fstype.lower() if nearest else "unknown"


def supports_wal(path: Path) -> bool:
    """WAL needs shared memory, which network and unknown file systems may not give."""
    return filesystem_of(path) in _LOCAL
