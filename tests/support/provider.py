"""A loopback stand-in for the Anthropic and OpenAI APIs. It answers by rule, and is no model."""

import asyncio
import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def prompt(self):
        return self.body["messages"][0]["content"]

    @property
    def output(self):
        return json.loads(self.prompt.split("\nOutput:\n")[1].split("\n")[0])


@dataclass
class Says:
    """A completed request. `stop` is the provider's own word for why the reply ended."""

    text: str | None
    stop: str | None = None
    model: str | None = None
    refusal: str | None = None


@dataclass
class Refuses:
    status: int
    error: dict | str = field(default_factory=dict)
    headers: dict = field(default_factory=dict)


def verdict(passed, rationale="by rule"):
    return Says(json.dumps({"rationale": rationale, "pass": passed}))


@dataclass
class Provider:
    answer: object
    latency: float = 0
    url: str = ""
    requests: list = field(default_factory=list)
    in_flight: int = 0
    most_in_flight: int = 0

    async def serve(self, reader, writer):
        try:
            while True:
                first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
                headers = {name.lower(): value for name, _, value in (line.partition(": ") for line in lines)}
                body = json.loads(await reader.readexactly(int(headers["content-length"])))
                writer.write(await self._reply(Request(first.split()[1], headers, body)))
        except asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError:
            writer.close()

    async def _reply(self, request):
        self.requests.append(request)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        await asyncio.sleep(self.latency)
        self.in_flight -= 1
        reply = self.answer(request)
        if isinstance(reply, Says):
            status, headers, text = 200, {}, json.dumps(_completion(request, reply))
        else:
            status, headers = reply.status, reply.headers
            text = reply.error if isinstance(reply.error, str) else json.dumps({"type": "error", "error": reply.error})
        headers = {"Content-Type": "application/json", "Content-Length": len(text.encode()), **headers}
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        return f"HTTP/1.1 {status} Status\r\n{head}\r\n{text}".encode()


def _completion(request, reply):
    model = reply.model or f"{request.body['model']}-1"
    if request.path.endswith("/messages"):
        blocks = [{"type": "thinking", "thinking": "…"}] + [{"type": "text", "text": reply.text}] * bool(reply.text)
        usage = {"input_tokens": 100, "output_tokens": 20}
        return {"model": model, "content": blocks, "stop_reason": reply.stop or "end_turn", "usage": usage}
    message = {"role": "assistant", "content": reply.text, "refusal": reply.refusal}
    choice = {"index": 0, "message": message, "finish_reason": reply.stop or "stop"}
    return {"model": model, "choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 20}}


@contextmanager
def mock_provider(answer, latency=0):
    """`answer` takes a Request and gives a Says or a Refuses."""
    provider, started, running = Provider(answer, latency), threading.Event(), {}

    async def main():
        server = await asyncio.start_server(provider.serve, "127.0.0.1", 0, backlog=256)
        provider.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        running.update(loop=asyncio.get_running_loop(), stop=asyncio.Event())
        started.set()
        await running["stop"].wait()
        server.close()

    thread = threading.Thread(target=lambda: asyncio.run(main()), daemon=True)
    thread.start()
    started.wait()
    try:
        yield provider
    finally:
        running["loop"].call_soon_threadsafe(running["stop"].set)
        thread.join()
