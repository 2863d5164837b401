"""Text files that appear whole or not at all."""

import os
import secrets
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path


def save(texts: Mapping[Path, str]) -> None:
    with ExitStack() as litter:
        drafts = {}
        for target, text in texts.items():
            draft = target
            if target.is_file() or not target.exists():  # a pipe or a device can only be written to
                real = Path(os.path.realpath(target))
                draft = real.with_name(f".tracesync-{secrets.token_hex(8)}")
                drafts[draft] = real
            try:
                with draft.open("w", encoding="utf-8") as file:
                    if draft in drafts:
                        litter.callback(draft.unlink, missing_ok=True)
                    file.write(text)
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(target)) from None
        for draft, real in drafts.items():
            draft.replace(real)
