"""Services in simulated time, so that hours of traffic take a moment."""

import heapq
import itertools
import math
import random
from collections import Counter

from eval_pipeline.pacing import setbacks
from eval_pipeline.pacing.concurrency import Concurrency
from eval_pipeline.pacing.rate import Rate


class Bucket:
    """A provider's quota, which may change with time, with one second of it in reserve."""

    def __init__(self, quota_at):
        self.quota_at, self.tokens, self.filled_at = quota_at, max(1, quota_at(0)), 0.0

    def admits(self, now):
        quota = self.quota_at(now)
        self.tokens = min(max(1, quota), self.tokens + (now - self.filled_at) * quota)
        self.filled_at, admitted = now, self.tokens >= 1
        self.tokens -= admitted
        return admitted


class MinuteWindow:
    def __init__(self, per_minute):
        self.per_minute, self.used = per_minute, Counter()

    def admits(self, now):
        self.used[now // 60] += 1
        return self.used[now // 60] <= self.per_minute


class Unlimited:
    def admits(self, now):
        return True


def lognormal(median, sigma=0.25):
    noise = random.Random(0)
    return lambda now: noise.lognormvariate(math.log(median), sigma)


def queue(workers, seconds):
    free_at = [0.0] * workers

    def latency(now):
        heapq.heappush(free_at, ends := max(now, heapq.heappop(free_at)) + seconds)
        return ends - now

    return latency


def simulate(calls, latency, quota=None, retry_after=None):
    setbacks._jitter.seed(0)
    rate, concurrency, quota = Rate(), Concurrency(), quota or Unlimited()
    now, in_flight, order = 0.0, [], itertools.count()
    seen = {"throttled": 0, "slowest": 0.0, "refusals": 0}
    while calls or in_flight:
        can_send = calls and len(in_flight) < concurrency.limit
        send_at = now + rate.delay(now) + 1e-6 if can_send else math.inf
        if not in_flight or send_at < in_flight[0][0]:
            now, calls = send_at, calls - 1
            rate.sent(now)
            admitted = quota.admits(now)
            load = concurrency.began(len(in_flight) + 1)
            ends = now + (latency(now) if admitted else 0.02)
            heapq.heappush(in_flight, (ends, next(order), now, load, admitted))
            continue
        now, _, sent_at, load, admitted = heapq.heappop(in_flight)
        if admitted:
            rate.succeeded(sent_at)
            concurrency.succeeded(load, now - sent_at)
            seen["slowest"] = max(seen["slowest"], now - sent_at)
        else:
            rate.throttled(sent_at, now, retry_after)
            calls, seen["throttled"] = calls + 1, seen["throttled"] + 1
            seen["refusals"] = max(seen["refusals"], rate.refusals)
    return seen | {"seconds": now, "concurrency": concurrency.limit}
