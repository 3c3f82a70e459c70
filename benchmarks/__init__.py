"""Measure what mmsp and its peers cost the client, against one loopback server.

    python -m venv PEERS_VENV && PEERS_VENV/bin/pip install -r benchmarks/peers.txt
    python -m benchmarks --peers-python PEERS_VENV/bin/python [--quick]

The floor is bare httpx and json.loads. The product is the mmsp installed for --product-python:
`product` runs with MMSP_FAST=0, and `product-fast` with MMSP_FAST=1. With --baseline-python,
`baseline` and `baseline-fast` are the same for another version, such as the last release.

Workloads
    stream       CPU us per event of a 5,000-event text stream: "burst" writes one HTTP chunk
                 per event all at once, "paced" writes one event a millisecond
    call         CPU ms per 10-event request on a warm client
    history      CPU ms per request carrying 200 or 2,000 messages of ~1 KB and 20 tools
    cold         wall ms and peak RSS from process start to the first text, bytecode cached
    concurrency  CPU and wall seconds for 500 streams of 50 events, 50 ms apart (2.5 s at best)
    threads      the same for 2,000 blocking streams of 20 events, each on its own thread; only
                 the floor and mmsp take part

What keeps it fair
    * Each contender has its own process, default settings, one reused client per wire, and
      input built beforehand in its own format. The floor and the vendor SDKs therefore
      translate nothing.
    * CPU is the whole process's, including work left in the background after a stream ends.
    * Samples are interleaved in rotating order and the median is reported.
    * Every response is compared with the text served, and the server refuses a request that
      lost a message or a tool.
    * Workers get a scrubbed environment, and Python's sockets in them reach loopback only.

Plain HTTP/1.1: TLS, compression and HTTP/2 are not measured.
"""
