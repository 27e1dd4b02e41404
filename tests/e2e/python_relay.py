"""A proxy between a client and a server, which truncates and corrupts streams."""

import contextlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import grpc

from harness import Server
from python_package import tumble
from tumble.v1.bake_service_pb2 import BakeRequest, BakeResponse

Messages = list[BakeResponse]


@contextlib.contextmanager
def relay_address(server: Server, *edits: Callable[[Messages], object]) -> Iterator[str]:
    """Each edit changes the messages of one call. Every call but the last then ends like a lost connection."""
    left = list(edits)

    def relay(request: BakeRequest, context: grpc.ServicerContext) -> Iterator[bytes]:
        messages = list(server.call(request))
        left.pop(0)(messages)
        context.send_initial_metadata([("tumble-accepted", "1")])
        yield from (message.SerializeToString() for message in messages)
        if left:
            context.abort(grpc.StatusCode.INTERNAL, "a proxy lost it")

    methods = {"Bake": grpc.unary_stream_rpc_method_handler(relay, BakeRequest.FromString)}
    proxy = grpc.server(ThreadPoolExecutor(1), [grpc.method_handlers_generic_handler("tumble.v1.BakeService", methods)])
    port = proxy.add_insecure_port("127.0.0.1:0")
    proxy.start()
    try:
        yield f"127.0.0.1:{port}"
    finally:
        proxy.stop(0).wait()


@contextlib.contextmanager
def relayed(server: Server, *edits: Callable[[Messages], object]) -> Iterator[tumble.Client]:
    with relay_address(server, *edits) as address, tumble.Client(address) as client:
        yield client


def cut(count: int) -> Callable[[Messages], None]:
    return lambda messages: messages.__delitem__(slice(count, None))


def change(index: int, event: str, **fields: object) -> Callable[[Messages], None]:
    def edit(messages: Messages) -> None:
        part = messages[index].frames.chunks[0] if event == "chunk" else getattr(messages[index], event)
        part.MergeFrom(type(part)(**fields))

    return edit
