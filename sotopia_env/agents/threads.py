"""Threads for a user's blocking code. Unlike an executor's, they are daemons, so one that hangs can be left behind."""

import asyncio
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any

_Inbox = SimpleQueue[tuple[Future[Any], Callable[..., Any], tuple[Any, ...]]]
_idle: list[_Inbox] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def in_thread(call: Callable[..., Any], *arguments: Any) -> "asyncio.Future[Any]":
    """The call's result. It gets an idle thread or a new one, so it never waits for another call."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), daemon=True).start()
    inbox.put((future, call, arguments))
    return asyncio.wrap_future(future)


def _serve(inbox: _Inbox) -> None:
    while True:
        _fulfil(*inbox.get())
        _idle.append(inbox)


def _fulfil(future: Future[Any], call: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    try:
        future.set_result(call(*arguments))
    except BaseException as error:
        # asyncio cannot carry StopIteration or SystemExit through a future.
        awkward = isinstance(error, StopIteration) or not isinstance(error, Exception)
        future.set_exception(RuntimeError(repr(error)).with_traceback(error.__traceback__) if awkward else error)
