"""How values are written on pages. Every template has these filters."""

from datetime import datetime

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt

from snellen_evaluator.text import decimal, p_value

register = template.Library()
register.filter("number", decimal)
register.filter(p_value)
# This preset escapes HTML and refuses script links.
_markdown = MarkdownIt("js-default")


@register.filter
def markdown(text: str) -> SafeString:
    tokens = _markdown.parse(text)
    for token in tokens:
        # The page has its own title.
        token.tag = "h2" if token.tag == "h1" else token.tag
    return SafeString(_markdown.renderer.render(tokens, _markdown.options, {}))


@register.filter
def percent(share: float | None) -> str:
    if share is None:
        return "\N{EN DASH}"
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 < share < 1 else f"{share:.0%}"


@register.filter
def seconds(value: float | None) -> str:
    if value is None:
        return "\N{EN DASH}"
    return f"{value * 1000:g} ms" if value < 1 else f"{value:g} s"


@register.filter
def instant(moment: datetime) -> SafeString:
    """In UTC, until the page's script puts it in the viewer's zone."""
    text = f"{moment.day} {moment:%b %Y, %H:%M} UTC"
    return format_html('<time datetime="{}">{}</time>', moment.isoformat(timespec="minutes"), text)
