"""The durable queue. All that knows of DBOS, the job engine, is here."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any, Self

import msgspec
import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions

from bot.service.database import FORMAT
from bot.service.job import Job

NAME = "symtriage"
WORKFLOW = "update_thread"
WORKERS = 8
BATCH = 500

Work = Callable[[Job, Callable[[], bool]], Job | None]


class Queue:
    def __init__(self, engine: sa.Engine, machine: str, work: Work) -> None:
        self._engine = engine
        self._machine = machine
        self._work = work

    def __enter__(self) -> Self:
        DBOS(
            config={
                "name": NAME,
                "system_database_url": self._engine.url.render_as_string(hide_password=False),
                "executor_id": self._machine,
                # The default is a hash of the code, and an upgrade would strand waiting jobs.
                "application_version": str(FORMAT),
                "serializer": DBOSPortableJSONSerializer(),  # The default is pickle.
                "enable_otlp": False,
                "use_listen_notify": False,
                "log_level": "WARNING",
            }
        )
        self._register_workflow()
        DBOS.launch()
        # One job at a time for an installation: GitHub asks for serial requests, no issue has two
        # jobs at once, and no installation can take more than one worker from the others.
        DBOS.register_queue(
            NAME, partition_concurrency=1, worker_concurrency=WORKERS, polling_interval_sec=0.1
        )
        # Unlike DBOS itself, its client fails at once when the database is down.
        self._client = DBOSClient(
            system_database_engine=self._engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=NAME,
            retry_connection_errors=False,
        )
        return self

    def __exit__(self, *exception: object) -> None:
        DBOS.destroy(destroy_registry=True, workflow_completion_timeout_sec=5)

    def add(self, jobs: Iterable[Job]) -> None:
        """All are on disk when this returns. One whose id is known is passed over."""
        with self._engine.begin() as connection:
            for job in sorted(jobs, key=lambda job: job.id):  # One order, so no deadlock.
                self._client.enqueue_in_transaction(connection, _options(job), _stored(job))

    def count_unfinished(self) -> int:
        return len(self._list(status=["DELAYED", "ENQUEUED", "PENDING"]))

    def busy_machines(self) -> set[str]:
        return {job.executor_id for job in self._list(status="PENDING") if job.executor_id}

    def take_over(self, machines: Iterable[str]) -> int:
        return len(DBOS.recover_workflows(list(machines)))

    def purge(self, before: datetime) -> None:
        finished = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
        while old := self._list(status=finished, end_time=before.isoformat(), limit=BATCH):
            DBOS.delete_workflows([job.workflow_id for job in old])

    def _list(self, **filters: Any) -> list[Any]:
        return self._client.list_workflows(load_input=False, load_output=False, **filters)

    def _register_workflow(self) -> None:
        # Stored jobs refer to these two names, and to the order of the calls.
        @DBOS.step(name="run")
        def run(stored: Any) -> Any:
            job = msgspec.convert(stored, Job)
            return _stored(self._work(job, lambda: self._is_mine(job)))

        # The limit ends a job that takes the process down with it.
        @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=25)
        def update_thread(stored: Any) -> None:
            # A retry is a new job with a delay: one that slept would hold up its installation.
            if successor := run(stored):
                options = _options(msgspec.convert(successor, Job))
                DBOS.enqueue_workflow_with_options(options, successor)

    def _is_mine(self, job: Job) -> bool:
        status = DBOS.get_workflow_status(job.id)
        return bool(status and (status.status, status.executor_id) == ("PENDING", self._machine))


def _stored(job: Job | None) -> Any:
    return msgspec.to_builtins(job)


def _options(job: Job) -> EnqueueOptions:
    options: EnqueueOptions = {
        "workflow_name": WORKFLOW,
        "queue_name": NAME,
        "workflow_id": job.id,
        "app_version": str(FORMAT),
        "queue_partition_key": str(job.installation),
    }
    if job.delay:
        options["delay_seconds"] = job.delay
    return options
