from argparse import SUPPRESS, ArgumentParser
from typing import Any

from agentpause import secret_key, server, sizing
from agentpause.management.arguments import whole_number
from agentpause.management.base import OperatorCommand, require_signing_key
from approvals.admin import setup
from approvals.commands.policies import upgrade_shipped
from approvals.configfile.policies import shipped


class Command(OperatorCommand):
    help = "Runs the web server and the background worker."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (%(default)s)")
        parser.add_argument(
            "--port", type=whole_number(0, 65535), default=8000, help="the port to listen on (%(default)s)"
        )
        parser.add_argument("--no-worker", action="store_true", help="leave background work to `agentpause worker`")
        parser.add_argument(
            "--processes",
            type=whole_number(1, 64),
            metavar="N",
            help="web processes to run (on PostgreSQL one for each core, but one with --no-worker)",
        )
        parser.add_argument("--socket", type=int, help=SUPPRESS)

    def handle(self, *args: Any, host: str, port: int, no_worker: bool, **options: Any) -> None:
        require_signing_key()
        secret_key.require()
        if options["socket"] is not None:
            server.serve_for_parent(options["socket"])
            return
        processes = options["processes"] or (1 if no_worker else sizing.web_processes())
        upgrade_shipped(self.operator, shipped)
        listener, url = server.listen(host, port)
        lines = [f"agentpause is ready at {url}"]
        if link := setup.link(url):
            lines.append(f"There is no administrator yet. Create one with this link, which works once:\n{link}")
        server.serve(listener, url, lambda: self.say("\n".join(lines)), with_worker=not no_worker, processes=processes)
