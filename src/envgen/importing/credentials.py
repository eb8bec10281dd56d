"""Takes passwords and tokens out of the input before anything else reads it or can repeat it."""

import re

from envgen.importing.draft import Draft
from envgen.runtime.base import urls
from envgen.support.text import Where

_URL = re.compile(r"""(?:ssh)?://[^\s"']+""")
_REASON = "a credential became a variable; export it before locking"


def without_credentials(text: str, start: Where, draft: Draft) -> str:
    """`text`, which begins at `start`, with a variable in the place of each secret in a URL."""
    lines = text.split("\n")
    for index, line in enumerate(lines):
        if "://" in line:
            where = start._replace(line=start.line and start.line + index)
            # A list such as [URL,URL] has no space to end the first one.
            parts = re.split(r"(,(?=\w+://)|[\],}]+(?=\s|$))", line) if "[" in line else [line]
            lines[index] = "".join(_clean(part, where, draft) for part in parts)
    return "\n".join(lines)


def _clean(text: str, where: Where, draft: Draft) -> str:
    def replaced(match: re.Match[str]) -> str:
        url = match[0]
        host = re.split(r"[/?#]", url.partition("://")[2])[0].rpartition("@")[2].partition(":")[0]
        # An unescaped '@' in a password would leave its tail in sight.
        url = re.sub(r"(?<=://)[^/]*(?=@)", lambda info: info[0].replace("@", "%40"), url)
        for secret in urls.literal_credentials(url):
            kind = "PASSWORD" if f":{secret}@" in url else "TOKEN"
            variable = _variable_for(secret, f"{host}_{kind}", draft)
            draft.note(_REASON, variable, where)
            # Without braces, which would end a YAML list that is written on one line.
            places = "(?<=:){0}(?=@)|(?<=://){0}(?=[@:])|(?<=/t/){0}(?=/)|(?<==){0}(?=[&#]|$)"
            url = re.sub(places.format(re.escape(secret)), f"${variable}", url)
        return url

    return _URL.sub(replaced, text)


def _variable_for(secret: str, label: str, draft: Draft) -> str:
    if secret not in draft.credentials:
        name = re.sub(r"[^A-Z0-9]+", "_", label.upper()).strip("_")
        name = name if name[0].isalpha() else f"HOST_{name}"
        taken = name in draft.credentials.values()
        draft.credentials[secret] = f"{name}_{len(draft.credentials) + 1}" if taken else name
    return draft.credentials[secret]
