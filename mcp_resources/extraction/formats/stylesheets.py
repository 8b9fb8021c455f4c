"""What a page's CSS does to its meaning: it hides, raises, lowers and strikes out text."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import cssselect2
import tinycss2

_PROPERTIES = ("display", "visibility", "opacity", "font-size", "vertical-align", "text-decoration")
_MATTERS = re.compile(r"none|hidden|collapse|super|sub|line-through|(?:opacity|size)\s*:\s*0", re.I)
_INLINE = {"super": "sup", "sub": "sub", "line-through": "s"}


def apply(root: Any, load: Callable[[str], bytes | None]) -> list[Any]:
    """Turn styled spans into the tags that mean the same. Returns the elements that are hidden."""
    styles: dict[Any, dict[str, tuple[bool, str]]] = defaultdict(dict)

    def cascade(element: Any, declarations: list[tuple[str, bool, str]]) -> None:
        for name, important, value in declarations:
            if important >= styles[element].get(name, (False, ""))[0]:
                styles[element][name] = (important, value)

    for each in root.xpath("//*[@hidden] | //dialog[not(@open)]"):
        cascade(each, [("display", False, "none")])
    if matcher := _matcher(root, load):
        for each in cssselect2.ElementWrapper.from_html_root(root).iter_subtree():
            for _specificity, _order, pseudo, declarations in matcher.match(each):
                cascade(each.etree_element, [] if pseudo else declarations)
    for each in root.xpath("//*[@style]"):
        if each in styles or _MATTERS.search(each.get("style")):
            cascade(each, _declarations(each.get("style")))
    hidden = []
    for element, style in styles.items():
        values = {name: value for name, (_important, value) in style.items()}
        # A page that hides all of itself is shown by a script.
        if _hides(values, element) and element.tag not in ("html", "body"):
            hidden.append(element)
        elif element.tag == "span":
            element.tag = next((_INLINE[v] for v in values.values() if v in _INLINE), "span")
    return hidden


def _hides(values: dict[str, str], element: Any) -> bool:
    return (
        values.get("display") == "none"
        or values.get("visibility") in ("hidden", "collapse")
        or values.get("opacity") in ("0", "0.0")
        # On a container, a size of 0 only closes the gaps between its children.
        or (values.get("font-size") in ("0", "0px", "0pt", "0em") and not len(element))
    )


def _matcher(root: Any, load: Callable[[str], bytes | None]) -> Any:
    sheets = [
        (each.text or "") + (load(each.get("href", "")) or b"").decode(errors="replace")
        for each in root.xpath("//style | //link[@rel='stylesheet']")
        if _on_screen(each.get("media", ""))
    ]
    if not _MATTERS.search(css := "\n".join(sheets)):
        return None
    matcher = cssselect2.Matcher()
    for rule in _rules(tinycss2.parse_stylesheet(css, True, True)):
        if declarations := _declarations(rule.content):
            try:
                for selector in cssselect2.compile_selector_list(rule.prelude):
                    matcher.add_selector(selector, declarations)
            except cssselect2.SelectorError:
                continue  # A browser skips a rule that it does not understand, too.
    return matcher


def _on_screen(query: str) -> bool:
    """Whether a media query holds in a wide window."""
    return not query.strip() or any(
        not re.search(r"print|speech|max-|prefers-|\bnot\b|amzn", each) for each in query.split(",")
    )


def _rules(rules: list[Any]) -> Iterator[Any]:
    for rule in rules:
        if rule.type == "qualified-rule":
            yield rule
        elif (
            getattr(rule, "lower_at_keyword", "") in ("media", "layer", "supports")
            and rule.content
            and _on_screen(tinycss2.serialize(rule.prelude))
        ):
            yield from _rules(tinycss2.parse_rule_list(rule.content, True, True))


def _declarations(content: Any) -> list[tuple[str, bool, str]]:
    return [
        (each.lower_name, each.important, tinycss2.serialize(each.value).strip().lower())
        for each in tinycss2.parse_blocks_contents(content, True, True)
        if each.type == "declaration" and each.lower_name in _PROPERTIES
    ]
