"""A TCP proxy on loopback that makes a server seem far away: `distant_proxy.py PORT TARGET_PORT SECONDS`.

The seconds are for a round trip. Bytes are delayed and not held up, as on a long cable.
"""

import asyncio
import sys
from contextlib import suppress


async def serve(port: int, target: int, round_trip: float) -> None:
    loop = asyncio.get_running_loop()

    async def carry(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            while data := await source.read(65_536):
                loop.call_later(round_trip / 2, sink.write, data)
        loop.call_later(round_trip / 2, sink.close)

    async def join(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", target)
        await asyncio.gather(carry(reader, far_writer), carry(far_reader, writer))

    server = await asyncio.start_server(join, "127.0.0.1", port)
    print("The proxy is ready.", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])))
