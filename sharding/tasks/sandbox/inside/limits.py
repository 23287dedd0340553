"""How much the code may use. Sizes are in bytes."""

from contextlib import suppress

MEMORY = 1 << 30
ADDRESS_SPACE = 2 << 30
"""More than MEMORY, as threads reserve much that they never touch."""
STACK = 120 << 20
OUTPUT = 16 << 20
FILE = 64 << 20
FOLDER = 128 << 20
FILES = 256
THREADS = 64


def impose() -> None:
    # Windows has no such module, and lic reads the sizes above there too.
    import resource

    for kind, most in (
        (resource.RLIMIT_AS, ADDRESS_SPACE),
        (resource.RLIMIT_STACK, STACK),
        (resource.RLIMIT_FSIZE, FILE),
        (resource.RLIMIT_NOFILE, 32),
        (resource.RLIMIT_CORE, 0),
    ):
        hard = resource.getrlimit(kind)[1]
        allowed = most if hard == resource.RLIM_INFINITY else min(most, hard)
        # macOS refuses the first two. lic watches memory from outside as well.
        with suppress(ValueError):
            resource.setrlimit(kind, (allowed, allowed))
