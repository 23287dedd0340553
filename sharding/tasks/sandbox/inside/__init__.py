"""What runs in the sandbox's own processes.

There this package is imported as plain `inside`, by an interpreter without site-packages. So its
modules use relative imports and the standard library only.
"""
