"""The problearn command: arguments, progress and printing."""

import gc
import os
import sys


def main() -> None:
    """Run the command. Errors in the user's input exit with status 2 and no traceback."""
    # The cores go to the fits. Idle BLAS threads would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Loading the libraries makes many objects that are not garbage.
    gc.set_threshold(10_000)
    from problearn import InputError
    from problearn.cli.app import app
    from problearn.cli.terminal import complain

    try:
        app()
    except InputError as error:
        complain(str(error))
        sys.exit(2)
    except OSError as error:
        complain(
            f"{error}. Check the path, its permissions and the disk's free space, "
            "then repeat the command."
        )
        sys.exit(2)
    finally:
        gc.freeze()  # Spares a last search of them all at exit, a third of a second.
