"""Drives the service through faults. CI runs it small, benchmarks/fault_run.py at full size."""

import random
import re
import time
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import timedelta
from itertools import cycle
from threading import Thread

from bot.threads.events import ACTIONS
from tests.database_faults import blocked_writes, failing_writes
from tests.github_fake import APP, FakeGitHub, Fault
from tests.github_fake.state import now
from tests.package_index import served_index
from tests.packages import make_wheel
from tests.reports import ANSWER, IRRELEVANT, OPEN_QUESTION, TITLE
from tests.service_process import Service, wait_until

INSTALLATIONS = 6
SHARE_LOOKING_UP = 0.4
QUICK_UPKEEP = {"TRIAGE_REDELIVERY_SECONDS": "1", "TRIAGE_TAKEOVER_SECONDS": "3"}
POSTING = r"POST /repos/.*/\d+/comments"
HEALTHY_INDEX = {
    "delay": 0,
    "is_down": False,
    "has_ranges": True,
    "has_metadata": True,
    "aliases": {},
}
INDEX_FAULTS = (
    {},  # Its wheels are bad all the same.
    {"delay": 3},
    {"is_down": True},
    {"has_ranges": False, "has_metadata": False},
    {"aliases": {f"acme-kernels{number}": "acme-kernel" for number in range(10_000)}},
)
UNKNOWN_PACKAGE = (
    "$ pip list\ntorch 2.4.1\n{0} 1.0\nbystander 1.0\nImportError: /venv/lib/python3.11/"
    "site-packages/{0}/_C.cpython-311-x86_64-linux-gnu.so: undefined symbol: _ZN3c104cuda9SetDeviceEi"
)


@dataclass
class Expiry(Fault):
    """Every token expires, in the middle of a job."""

    github: FakeGitHub = None

    def strikes(self, line):
        if super().strikes(line):
            self.github.expire_tokens()
        return False


class FaultRun:
    def __init__(self, github, index, services, seed, outage_seconds):
        self.github, self.index, self.services = github, index, services
        self.outage_seconds = outage_seconds
        self.random = random.Random(seed)
        self.repositories = [
            github.repository(f"acme/r{n}", installation=n + 1) for n in range(INSTALLATIONS)
        ]
        for repository in self.repositories:
            repository.files[".github/symtriage.yml"] = "look_up: false"
        # These share the others' installations, and so would hold them up.
        self.public = [github.repository(f"acme/p{n}", installation=n + 1) for n in range(3)]
        self.private = github.repository("acme/private", installation=4, private=True)
        self.packages = {}
        self.relevant, self.answered = [], set()
        self.late = []
        self.last_edits = {}
        self.kills = self.outages = 0
        github.webhook_url = lambda: f"{self.random.choice(self.services).url}/webhook"

    def play_round(self, size, loses_a_machine):
        # A backlog that outlasted the rounds would be worked off in peace.
        wait_until(lambda: self.services[0].metric("jobs_unfinished") < size / 5, 1800, pause=0.5)
        self.add_faults(size)
        deliveries = self.make_deliveries(size)
        quarters = [deliveries[start::4] for start in range(4)]
        with ThreadPoolExecutor(4) as senders:
            senders.map(self.github.deliver, self.needing_the_index() + quarters[0])
            self.kill_just_after_a_comment_lands(self.services[0])
            senders.map(self.github.deliver, self.needing_the_index() + quarters[1])
        if loses_a_machine:
            # The first is down, so the job in hand is the second's.
            self.kill_just_after_a_comment_lands(self.services[1])
            del self.services[1]
        self.services[0].start()
        # These come last, so that after the last round no restart can repair what they break.
        for fault, quarter in ((blocked_writes, quarters[2]), (failing_writes, quarters[3])):
            self.disturb_the_database(fault, self.needing_the_index() + quarter)

    def disturb_the_index(self):
        """By the clock and not by the round, since look-ups lag behind their deliveries."""
        for fault in cycle(INDEX_FAULTS):
            vars(self.index).update(HEALTHY_INDEX | fault)
            if self.index.stopping.wait(2):
                return

    def needing_the_index(self):
        with self.github.lock:
            self.report_unknown_package(self.public[0])
            self.report_unknown_package(self.private)
            return [self.github.outbox.pop() for _ in range(2)]

    def report_unknown_package(self, repository):
        """Each has a new name, which no cache has."""
        stem = "acme_secret" if repository is self.private else "acme_kernels"
        package = f"{stem}{len(self.packages)}"
        publish_bad_wheels(self.index.folder, package, has_bomb=len(self.packages) % 4 == 0)
        issue = repository.open_issue(TITLE, UNKNOWN_PACKAGE.format(package))
        self.packages[issue] = package.replace("_", "-")

    def disturb_the_database(self, fault, deliveries):
        half = len(deliveries) // 2
        with ThreadPoolExecutor(4) as senders:
            list(senders.map(self.github.deliver, deliveries[:half]))
            self.catch_a_job(Fault("GET .*/events", status=None, delay=self.outage_seconds / 2))
            with fault(self.services[0]):
                senders.map(self.github.deliver, deliveries[half:])
                time.sleep(self.outage_seconds)
        self.outages += 1

    def add_faults(self, size):
        self.github.faults.append(Expiry("GET /repos/.*/comments", github=self.github))
        for _ in range(max(size // 50, 1)):
            skip = self.random.randrange(size // 4)
            self.github.faults += [
                Fault(r"GET /repos/.*/issues/\d+$", 404, "Not Found", skip=skip // 2),
                Fault("POST /repos/.*/labels", 404, "Not Found", skip=skip // 4),
                Fault(POSTING, lands=True, skip=skip // 4),
                Fault("(PATCH|POST) /repos/", lands=True, skip=skip),
                Fault("GET /repos/", status=500, skip=skip),
                Fault.slow_down("/repos/", 1, status=429, skip=2 * skip),
                Fault.slow_down(POSTING, 1, status=403, skip=skip // 3),
                Fault.rate_limit("/repos/", 1, skip=3 * skip),
            ]

    def make_deliveries(self, size):
        """A fifth are repeats, all are out of order, and a tenth wait for the next round."""
        with self.github.lock:
            del self.github.outbox[size // 4 :]  # Enough of the echoes of the bot's own writes.
            self.storm_with_edits(min(size // 4, 40))
            while len(self.github.outbox) < size * 4 // 5:
                self.act_as_people()
            deliveries = self.github.take_deliveries()
        deliveries += self.random.choices(deliveries, k=max(size - len(deliveries), 0))
        self.random.shuffle(deliveries)
        due, self.late = self.late + deliveries[size // 10 :], deliveries[: size // 10]
        return due

    def storm_with_edits(self, count):
        """Each edit names another file, so each would change the comment."""
        issue = self.random.choice(self.repositories).open_issue(TITLE, OPEN_QUESTION)
        self.relevant.append(issue)
        for number in range(count):
            self.last_edits[issue] = f"fbgemm_gpu_{number}.so"
            issue.edit(OPEN_QUESTION.replace("fbgemm_gpu_py.so", self.last_edits[issue]))

    def act_as_people(self):
        if self.random.random() >= SHARE_LOOKING_UP:
            self.act_without_look_ups()
        elif self.packages and self.random.random() < 0.3:
            self.random.choice(list(self.packages)).comment("Same here.", by="bystander")
        else:
            self.report_unknown_package(self.random.choice([*self.public * 3, self.private]))

    def act_without_look_ups(self):
        repository, roll = self.random.choice(self.repositories), self.random.random()
        if roll < 0.35 or not self.relevant:
            self.relevant.append(repository.open_issue(TITLE, OPEN_QUESTION))
        elif roll < 0.5:
            issue = self.random.choice(self.relevant)
            issue.comment(ANSWER)
            self.answered.add(issue)
        elif roll < 0.6:
            self.random.choice(self.relevant).comment("Same here.", by="bystander")
        elif roll < 0.8:
            repository.open_issue("Typo", IRRELEVANT)
        elif roll < 0.85:
            repository.open_issue(TITLE, OPEN_QUESTION, is_pull_request=True)
        elif roll < 0.9:
            repository.open_issue(TITLE, OPEN_QUESTION).close()
        else:
            old = repository.open_issue(TITLE, OPEN_QUESTION, at=now() - timedelta(days=400))
            old.comment("+1", by="bystander")

    def kill_just_after_a_comment_lands(self, service):
        self.catch_a_job(Fault(POSTING, lands=True, delay=2))
        service.kill()
        self.kills += 1

    def catch_a_job(self, trap):
        with self.github.lock:
            self.github.faults.insert(0, trap)
            # One for each installation, since a dead machine's job holds up its own.
            self.relevant += [r.open_issue(TITLE, OPEN_QUESTION) for r in self.repositories]
            baits = self.github.outbox[-INSTALLATIONS:]
            del self.github.outbox[-INSTALLATIONS:]
        for bait in baits:
            self.github.deliver(bait)
        wait_until(lambda: trap.times == 0, 300)

    def finish(self):
        """Nothing is sent again from here: what failed is for the service to ask for."""
        for delivery in self.late:
            self.github.deliver(delivery)
        wait_until(lambda: not self.undelivered(), 300)
        self.services[0].wait_until_idle(1800, pause=0.5)

    def undelivered(self):
        attempts = [
            attempt
            for attempt in self.github.attempts
            if attempt.delivery.payload["action"] in ACTIONS[attempt.delivery.event]
        ]
        accepted = {a.delivery.guid for a in attempts if 200 <= a.status_code < 300}
        return {attempt.delivery.guid for attempt in attempts} - accepted

    def mistakes(self):
        # A repeat that the bot took back would still have notified people.
        yield from (line for line in self.github.writes if re.match("DELETE .*/comments/", line))
        yield from (
            one for one in self.index.names_asked if not re.match("acme-kernels|torch$", one)
        )
        for issue in self.packages:
            said = issue.said_by(APP)
            # No wheel there can be read, so none may be advised.
            if len(said) != 1 or re.search(r"acme.\w+==|checked against", said[0]):
                yield f"{issue.repository.name}#{issue.number}: {said}"
        for issue in (i for repository in self.repositories for i in repository.issues.values()):
            kinds = Counter(re.search(r'"kind":"(\w+)"', body)[1] for body in issue.said_by(APP))
            is_relevant = issue in self.relevant
            labels = {"symtriage: framework version"} if is_relevant else set()
            if is_relevant and issue not in self.answered:
                labels.add("symtriage: needs information")
            if (
                kinds["diagnosis"] != is_relevant
                or kinds["reply"] > (issue in self.answered)
                or set(issue.labels) != labels
                or self.last_edits.get(issue, "") not in "".join(issue.said_by(APP)[:1])
            ):
                yield f"{issue.repository.name}#{issue.number}: {dict(kinds)}, {issue.labels}"

    def figures(self):
        log, attempts = self.github.log, self.github.attempts
        statuses = Counter(exchange.response.status_code for exchange in log)
        # These repositories lack most files, so a 404 for one is no fault.
        statuses[404] = sum(e.response.status_code == 404 for e in log if "/issues/" in e.line)
        asked = self.index.names_asked
        met = {(i.repository.name, i.number) for i, name in self.packages.items() if name in asked}
        sent = [attempt.delivery.payload for attempt in attempts if not attempt.is_redelivery]
        return {
            "deliveries": len(sent),
            "deliveries of issues that met the index": sum(
                (one["repository"]["full_name"], one["issue"]["number"]) in met for one in sent
            ),
            "issues that met the index": f"{len(met)} of {len(self.packages)}",
            "redeliveries": sum(attempt.is_redelivery for attempt in attempts),
            "requests to the index": len(self.index.requests),
            "of them for wheels": sum(".whl" in path for path in self.index.requests),
            "kills": self.kills,
            "database outages": self.outages,
            "issues": sum(len(repository.issues) for repository in self.repositories),
            "relevant issues": len(self.relevant),
            **{f"answers {status}": statuses[status] for status in (401, 403, 404, 429, 500, 502)},
            "mistakes": list(self.mistakes()),
        }


def publish_bad_wheels(folder, package, has_bomb):
    """The reported release is no library, or a thousand times its size; the next is cut short."""
    with zipfile.ZipFile(make_wheel(folder, package, "1.0", {}), "a") as bomb:
        module = f"{package}/_C.cpython-311-x86_64-linux-gnu.so"
        bomb.writestr(
            module, b"\x7fELF" + bytes(50_000_000 if has_bomb else 100), zipfile.ZIP_DEFLATED
        )
    damaged = make_wheel(folder, package, "2.0", {})
    damaged.write_bytes(damaged.read_bytes()[:-30])


def run_with_faults(folder, deliveries, rounds, database, seed=0, outage_seconds=1):
    """Each round has a kill -9, an edit storm, and a time of slow and of failed database writes.

    `database` holds the setting for Postgres, where a second process runs until it is lost.
    """
    with FakeGitHub() as github, ExitStack() as stack:
        index = stack.enter_context(served_index(folder / "wheels"))
        make_wheel(index.folder, "acme-kernel", "9.0", {})
        environ = {"TRIAGE_INDEX_URL": index.url, "XDG_CACHE_HOME": str(folder / "cache")}
        services = [
            stack.enter_context(Service(github, folder, **QUICK_UPKEEP, **database, **environ))
            for _ in range(2 if database else 1)
        ]
        run = FaultRun(github, index, services, seed, outage_seconds)
        Thread(target=run.disturb_the_index).start()
        for number in range(rounds):
            run.play_round(deliveries // rounds, bool(database) and number == rounds // 2)
        run.finish()
        return run.figures()
