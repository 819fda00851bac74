"""How values are written on pages. Every template has these filters."""

from datetime import datetime

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt

register = template.Library()
# This preset escapes HTML and refuses script links.
_markdown = MarkdownIt("js-default")


@register.filter
def markdown(text: str) -> SafeString:
    return SafeString(_markdown.render(text))


@register.filter
def number(value: float | None, form: str = "") -> str:
    """Three decimals, with a true minus sign. The form "+" also shows a plus."""
    if not isinstance(value, int | float):
        return "\N{EN DASH}"
    digits = ",.1f" if abs(value) >= 100 else ".3f"
    return f"{value:{form}z{digits if abs(value) < 1e9 else '.2e'}}".replace("-", "\N{MINUS SIGN}")


@register.filter
def p_value(p: float | None) -> str:
    return "<0.001" if p is not None and p < 0.001 else number(p)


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
