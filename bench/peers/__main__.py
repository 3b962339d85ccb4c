"""Runs the peer named by the argument on the task given as JSON on standard input, and prints what it used."""

import importlib
import json
import sys

from bench.peers import Task, print_usage

if __name__ == "__main__":
    print_usage(importlib.import_module(f"bench.peers.{sys.argv[1]}").prepare(Task(**json.load(sys.stdin))))
