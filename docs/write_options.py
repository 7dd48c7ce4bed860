"""Write options.md from the options' declarations: python docs/write_options.py"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import click

from shadowprice.cli import commands

PAGE = Path(__file__).with_name("options.md")
_HEAD = """# Options

`--help` shows one command's. In Python they are keywords, as `--arm-cost` is `arm_cost`. But a
plan's `--report` and `--save` are [verbs of their own](commands.md#python), which take `current`.

| option | commands | meaning |
| --- | --- | --- |
"""


def _commands(group: click.Group, prefix: str = "") -> Iterator[tuple[str, click.Command]]:
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from _commands(command, f"{name} ")
        elif command:
            yield prefix + name, command


def page() -> str:
    users = defaultdict(list)
    for name, command in _commands(commands):
        for option in (x for x in command.params if isinstance(x, click.Option)):
            usage = option.opts[0] if option.is_flag else f"{option.opts[0]} {option.metavar}"
            meaning = " ".join(str(option.help).replace("[default:", "Default:").split())
            users[usage, meaning.replace("]", ".")].append(name)
    rows = (
        (f"`{usage}`", ", ".join(names), text) for (usage, text), names in sorted(users.items())
    )
    return _HEAD + "".join(
        f"| {' | '.join(x.replace('|', ' or ') for x in row)} |\n" for row in rows
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
