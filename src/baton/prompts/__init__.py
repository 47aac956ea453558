"""Prompts: strict templates, which a project can override in .baton/prompts/.

A value is only ever text. Nothing in it is read as a template, and a name that a template uses
but is not given is an error.
"""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import jinja2
from jinja2 import meta
from jinja2.bccache import Bucket

from baton.errors import BatonError
from baton.prompts.example import EXAMPLE

_BUILT_IN = Path(__file__).with_name("templates")


class _CompiledTemplates(jinja2.FileSystemBytecodeCache):
    """Keeps the built-in templates compiled, which would otherwise take a tenth of a second.

    They are code, so they lie with Python's own compiled files, where no agent can write.
    """

    def __init__(self) -> None:
        folder = Path(__file__).with_name("__pycache__")
        super().__init__(str(folder), f"%s.jinja-{jinja2.__version__}")

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        if bucket.code and Path(bucket.code.co_filename).parent == _BUILT_IN:
            with suppress(OSError):
                super().dump_bytecode(bucket)


class Prompts:
    def __init__(self, worktree: Path) -> None:
        self._overrides = worktree / ".baton" / "prompts"
        self._jinja = jinja2.Environment(
            loader=jinja2.FileSystemLoader([self._overrides, _BUILT_IN], encoding="utf-8-sig"),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            auto_reload=False,
            bytecode_cache=_CompiledTemplates(),
        )

    def check(self) -> None:
        """Refuse a project's templates now, rather than when an agent is about to start."""
        known = sorted(each.name for each in _BUILT_IN.iterdir())
        for path in sorted(self._overrides.glob("*.md")):
            try:
                parsed = self._jinja.parse(path.read_text(encoding="utf-8-sig"))
                unknown = meta.find_undeclared_variables(parsed) - EXAMPLE.keys()
            except (jinja2.TemplateSyntaxError, UnicodeDecodeError) as error:
                raise BatonError(f"{path}, line {getattr(error, 'lineno', 1)}: {error}") from None
            if unknown:
                raise BatonError(
                    f"{path} has placeholders that nothing fills: {', '.join(sorted(unknown))}. "
                    f"It may use: {', '.join(sorted(EXAMPLE))}."
                )
            if path.name not in known and not path.name.startswith("_"):
                raise BatonError(
                    f"{path} overrides nothing. The templates are {', '.join(known)}; "
                    "begin the name of a part of your own with an underscore."
                )
            if path.name in known:
                self.render(path.stem, EXAMPLE)

    def render(self, name: str, values: Mapping[str, object]) -> str:
        try:
            return self._jinja.get_template(f"{name}.md").render(values).strip() + "\n"
        except RecursionError:
            raise BatonError(
                f"The prompt template {name}.md includes or extends itself. An override replaces "
                "the built-in one, so copy what you want to keep."
            ) from None
        except Exception as error:  # a template's expressions can raise anything
            raise BatonError(f"The prompt template {name}.md cannot be filled: {error}") from None
