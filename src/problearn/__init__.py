"""The open benchmark of how people learn a changing probability."""

import lazy_loader

# The public names are listed in __init__.pyi and load on first use, so start-up stays short.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
