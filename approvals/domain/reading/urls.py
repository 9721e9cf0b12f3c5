"""A URL's host and path, where every client would read them alike."""

import posixpath
import re
from urllib.parse import unquote, urlsplit

from approvals.domain.reading.parts import Unknowable, Url


def read(text: str) -> Url:
    try:
        url = urlsplit(text)
        host, port = (url.hostname or "").removesuffix("."), url.port
    except ValueError:
        raise Unknowable("the URL is malformed") from None
    if not (url.scheme and host):
        raise Unknowable("the URL has no scheme or no host")
    is_plain = (
        text.isprintable() and "\\" not in text and "@" not in url.netloc and re.fullmatch(r"[a-z0-9_.:-]+", host)
    )
    # 0x7f.1 and 2130706433 are addresses too, which no rule about 127.0.0.1 would match.
    is_respelt = re.search(r"(^|\.)(0x[0-9a-f]*|\d+)$", host) and not re.fullmatch(r"(\.(0|[1-9]\d*)){4}", f".{host}")
    if not is_plain or is_respelt or re.search("(?i)%2f|%5c|%25|;", url.path):
        raise Unknowable("programs differ in how they read the URL")
    path = posixpath.normpath("/" + unquote(url.path).lstrip("/"))
    return Url(scheme=url.scheme, host=host, port=port, path=path)
