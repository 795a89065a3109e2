"""Drives the real dieharder, one shard at a time, on bytes that are never used twice."""

from aeslab.batteries.dieharder.battery import Dieharder

BATTERY = Dieharder()
