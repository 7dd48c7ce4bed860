"""shadowprice serve"""

from shadowprice.cli.flags import command_of
from shadowprice.options.live import ServeOptions


@command_of(ServeOptions, has_json=False)
def command(options: ServeOptions, as_json: bool) -> None:
    from shadowprice.serving.server import serve

    serve(options)
