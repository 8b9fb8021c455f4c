import logging
import os
import sys

from mcp_resources import ResourceHandler, register

print("noise on import", flush=True)


@register("noisy")
class NoisyHandler(ResourceHandler):
    def read(self, ctx):
        print("noise from print")
        os.write(1, b"noise from a C library\n")
        logging.getLogger(__name__).warning("noise from a log")
        return f"Grüße{sys.stdin.read()}"
