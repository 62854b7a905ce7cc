"""Writes .env from .env.example, with a random value for each password. It needs only Python."""

import re
import secrets
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[1] / ".env.example"


def main() -> None:
    text = re.sub(r"(?m)^\w+=$", lambda empty: empty[0] + secrets.token_hex(24), EXAMPLE.read_text())
    target = EXAMPLE.with_name(".env")
    try:
        target.touch(mode=0o600, exist_ok=False)
    except FileExistsError:
        sys.exit(f"{target} exists, and is left as it is. Add to it what {EXAMPLE.name} lists.")
    target.write_text(text)
    print(f"Wrote {target}.")


if __name__ == "__main__":
    main()
