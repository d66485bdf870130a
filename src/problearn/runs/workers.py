"""Running units of work on this machine's cores or on a Dask cluster."""

import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any

from problearn.compiler.inspection.references import own_functions
from problearn.errors import InputError, ModelError
from problearn.fitting.subject_fit import SubjectFit
from problearn.fitting.unit import Unit
from problearn.models.error_messages import is_library
from problearn.progress import Progress
from problearn.version import __version__

CONNECT_SECONDS = 5
#: Worker processes leave after this long without work, so none outlives a parent that was killed.
IDLE_SECONDS = 10


class Workers:
    """Threads for compiled code, which needs no GIL; processes for the rest; or a cluster."""

    def __init__(self, stack: ExitStack, jobs: int, client: Any) -> None:
        self._stack, self._jobs, self._client = stack, jobs, client

    def run[Tag](self, units: Iterable[tuple[Tag, Unit]]) -> Iterator[tuple[Tag, list[SubjectFit]]]:
        """Results as they finish. Units are drawn only as workers need them, to bound memory."""
        waiting: dict[futures.Future[list[SubjectFit]], tuple[Tag, Unit]] = {}

        def collect(leave: Callable[[], int]) -> Iterator[tuple[Tag, list[SubjectFit]]]:
            while len(waiting) > leave():
                done, _ = futures.wait(waiting, timeout=1, return_when=futures.FIRST_COMPLETED)
                self._check_cluster(done)
                for future in done:
                    tag, unit = waiting.pop(future)
                    if isinstance(future.exception(), ModelError):
                        unit()  # Only here can the message quote the model's source.
                    yield tag, future.result()

        for tag, unit in units:
            waiting[self._submit(unit)] = tag, unit
            yield from collect(self._capacity)
        yield from collect(lambda: 0)

    def _capacity(self) -> int:
        return 2 * (max(self._cluster_threads(), 8) if self._client else self._jobs)

    def _cluster_threads(self) -> int:
        return sum(self._client.nthreads().values())

    def _check_cluster(self, done: Iterable[futures.Future[Any]]) -> None:
        if self._client and (
            self._client.status != "running" or any(future.cancelled() for future in done)
        ):
            raise InputError(
                "The connection to the Dask scheduler was lost. Once it is back, run the same "
                "command again; a run's finished fits are kept."
            )

    def _submit(self, unit: Unit) -> futures.Future[list[SubjectFit]]:
        if self._client:
            return self._cluster.submit(_run_packed, _packed(unit), __version__)
        if unit.holds_the_gil and self._jobs > 1:
            return self._processes.submit(_run_packed, _packed(unit), __version__)
        return self._threads.submit(unit)

    @cached_property
    def _threads(self) -> futures.Executor:
        pool = futures.ThreadPoolExecutor(self._jobs)
        self._stack.callback(pool.shutdown, wait=False, cancel_futures=True)
        return pool

    @cached_property
    def _processes(self) -> futures.Executor:
        # loky starts fresh interpreters, as spawn does, without running the user's script again.
        import loky

        one_thread = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
        pool = loky.ProcessPoolExecutor(
            min(self._jobs, _cores()), timeout=IDLE_SECONDS, env=one_thread
        )
        self._stack.callback(pool.shutdown, kill_workers=True)
        return pool

    @cached_property
    def _cluster(self) -> futures.Executor:
        pool = self._client.get_executor(pure=False)
        self._stack.callback(pool.shutdown, wait=False)
        return pool


@contextmanager
def workers(jobs: int | None, scheduler: Any, progress: Progress) -> Iterator[Workers]:
    """Workers for the length of a job. `scheduler` is None, an address or a Dask client."""
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs is {jobs}. Give 1 or more, or leave it out to use every core.")
    with ExitStack() as stack:
        client = (
            stack.enter_context(_connect(scheduler)) if isinstance(scheduler, str) else scheduler
        )
        if client and not client.nthreads():
            progress.notice("The scheduler has no workers yet. Waiting for some to join.")
        yield Workers(stack, jobs or _cores(), client)


def _cores() -> int:
    import loky

    return loky.cpu_count()


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "--scheduler needs Dask. Install problearn with its cluster extra: "
            'pip install ".[cluster]"'
        ) from None
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Check the address that the "
            "scheduler printed, or leave out --scheduler to use this machine."
        ) from None


def _packed(unit: Unit) -> bytes:
    """The unit with the code of the user's own modules, which a worker may not be able to see."""
    import cloudpickle

    declarations = [link.declaration for link in unit.program.written]
    names = {
        each.__module__ for one in declarations for each in (*one.__mro__, *own_functions(one))
    }
    modules = [
        module
        for name in names - cloudpickle.list_registry_pickle_by_value()
        if not name.startswith("problearn.")
        and (file := getattr(module := sys.modules.get(name), "__file__", None))
        and not is_library(file)
    ]
    with ExitStack() as stack:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            return cloudpickle.dumps(unit)
        except Exception as error:
            raise InputError(
                f"The model {unit.program.name} cannot be sent to another process ({error}). "
                "Run it here, with --jobs 1."
            ) from None


def _run_packed(packed: bytes, version: str) -> list[SubjectFit]:
    import cloudpickle

    if version != __version__:
        raise InputError(f"A worker has problearn {__version__}. Install {version} there, as here.")
    return cloudpickle.loads(packed)()
