#!/usr/bin/env python3
"""A worker for flow_job that needs only Python's standard library. Copy it, and put your work in handle.

    BOSE_API_TOKEN=$(bose token add pricer --role worker) python3 worker.py prices

BOSE_URL names the server, if that is not http://127.0.0.1:8741. Another program can also import run.
A job is done at least once, so use job.key to recognise a repeat.
"""

import http.client
import json
import logging
import os
import signal
import sys
import threading
import time
import urllib.error
import urllib.parse
import urllib.request

log = logging.getLogger("bose")


def handle(job):
    """Prices the order of quote.spl. What it returns is what flow_job gives, and an exception fails the try."""
    if not job.input["items"]:
        raise Final("the order has no items")
    return {"total": sum(item["price"] * item["count"] for item in job.input["items"])}


class Final(Exception):
    """A failure that another try would meet too, so that the job gets none."""


class Refused(Exception):
    """A reply that asking again would not change."""

    def __init__(self, status, message):
        super().__init__(message)
        self.status = status


class Job:
    """One try of a job. Long work should look at unwanted now and then, and may set progress."""

    def __init__(self, fields):
        self.id, self.input, self.key = fields["id"], fields["input"], fields["key"]
        self.try_number, self.process = fields["try"], fields["process"]
        self.progress = None
        self.unwanted = threading.Event()  # it was cancelled, or has lost its lease


class NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would turn a POST into a GET, and pass the token on."""

    def redirect_request(self, *_):
        return None


class Server:
    def __init__(self, url, token):
        self.url, self.token, self.opener = url.rstrip("/") + "/api/v1", token, urllib.request.build_opener(NoRedirects)

    def post(self, path, body, timeout=45):
        headers = {"Authorization": "Bearer " + self.token, "Content-Type": "application/json"}
        request = urllib.request.Request(self.url + path, encode(body), headers)
        try:
            with self.opener.open(request, timeout=timeout) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as e:
            if e.code >= 500 or e.code in (408, 429):
                raise
            raise Refused(e.code, e.read().decode(errors="replace").strip()) from None

    def insist(self, path, body):
        """Repeats a call until the server answers. Every call of a worker's is safe to repeat."""
        pause = 0.1
        while True:
            try:
                return self.post(path, body)
            except (OSError, http.client.HTTPException, json.JSONDecodeError) as e:
                log.warning("waiting for the server: %s", e)
                time.sleep(pause)
                pause = min(2 * pause, 5)


# The default [limits] trigger. The server may hang up on a much larger body before its refusal can be read.
LONGEST_RESULT = 1 << 20


def encode(value):
    return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode()


def beat(server, job, lease, ended):
    while not ended.wait(min(lease / 3, 5)):
        try:
            if server.post(f"/jobs/{job.id}/heartbeat", {"progress": job.progress}, lease / 2)["cancelled"]:
                job.unwanted.set()
        except Exception as e:
            if isinstance(e, Refused) and e.status == 409:
                return job.unwanted.set()
            log.warning("a heartbeat failed: %s", e)


def complete(server, job, result):
    try:
        if len(encode(result)) > LONGEST_RESULT:
            raise ValueError(f"it has more than {LONGEST_RESULT} bytes")
        server.insist(f"/jobs/{job.id}/complete", {"result": result})
    except (TypeError, ValueError, Refused) as e:
        if isinstance(e, Refused) and e.status not in (400, 413):
            return log.warning("the result for %s was not recorded: %s", job.process, e)
        raise Final(f"the job was done, but its result cannot be sent: {e}") from None


def do(server, job, handle, lease):
    ended = threading.Event()
    threading.Thread(target=beat, args=(server, job, lease, ended), daemon=True).start()
    try:
        complete(server, job, handle(job))
    except Exception as e:
        log.exception("a job of %s failed", job.process)
        error = (str(e) if isinstance(e, Final) else f"{type(e).__name__}: {e}")[:4000].encode(errors="replace").decode()
        try:
            server.insist(f"/jobs/{job.id}/fail", {"error": error, "retry": not isinstance(e, Final)})
        except Refused as refusal:
            log.warning("the failure was not recorded: %s", refusal)
    finally:
        ended.set()


def run(queue, handle, concurrency=1, lease=30, url=None, token=None):
    """Does the jobs of a queue, each on a thread of its own. Python lets those that run finish before it exits."""
    token = (token or os.environ.get("BOSE_API_TOKEN", "")).strip()
    if not token:
        raise Refused(401, 'a worker needs a token: make one with "bose token add NAME --role worker", and put it in BOSE_API_TOKEN')
    server = Server(url or os.environ.get("BOSE_URL") or "http://127.0.0.1:8741", token)
    slots = threading.Semaphore(concurrency)

    def work(job):
        try:
            do(server, job, handle, lease)
        finally:
            slots.release()

    while True:
        slots.acquire()
        free = 1
        while free < 500 and slots.acquire(blocking=False):
            free += 1
        jobs = server.insist(f"/queues/{urllib.parse.quote(queue, safe='')}/take", {"max": free, "wait": 25, "lease": lease})["jobs"]
        for fields in jobs:
            threading.Thread(target=work, args=(Job(fields),)).start()
        for _ in range(free - len(jobs)):
            slots.release()


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: worker.py QUEUE")
    logging.basicConfig(format="%(asctime)s %(message)s")
    for stop in signal.SIGTERM, signal.SIGINT:
        signal.signal(stop, lambda *_: sys.exit())
    try:
        run(sys.argv[1], handle, concurrency=4)
    except Refused as e:
        sys.exit(f"worker.py: {e}")
