"""What every page must be: accessible in light and dark, fit for the keyboard, and no wider than a phone."""

import os
import re
from pathlib import Path

from axe_playwright_python.base import AXE_SCRIPT

from tests.browser.visits import DESK, PHONE

_AXE = """async () => {
    const rules = {"target-size": {enabled: true}};
    const {violations} = await axe.run({resultTypes: ["violations"], preload: false, rules});
    return violations
        .filter(({impact}) => impact === "serious" || impact === "critical")
        .map(({id, nodes}) => `${id} at ${nodes.length}, first ${nodes[0].html} ${nodes[0].failureSummary}`);
}"""
# A card clips what is wider than itself, so the page's own width does not tell.
_TOO_WIDE = """() => {
    const meant = element => element && (
        getComputedStyle(element).overflowX.match(/auto|scroll|hidden/) || meant(element.parentElement));
    const edge = element => element.parentElement.closest(".card, .notice")?.getBoundingClientRect().right;
    const out = [...document.body.querySelectorAll("*")].filter(element =>
        element.getBoundingClientRect().right > (edge(element) ?? innerWidth) + 1 && !meant(element.parentElement));
    if (document.documentElement.scrollWidth > innerWidth) out.push(document.documentElement);
    return out.slice(0, 3).map(element => `too wide: ${element.outerHTML.slice(0, 150)}`);
}"""
# A radio button that is drawn as a chip shows its focus on its label.
_KEYBOARD = """() => {
    const ringed = element => element && getComputedStyle(element).outlineStyle !== "none";
    const stops = [...document.querySelectorAll("a[href], button, input, select, textarea, summary, [tabindex]")]
        .filter(stop => stop.tabIndex >= 0 && !stop.disabled && stop.checkVisibility({visibilityProperty: true}));
    const unmarked = stops.filter(stop => {
        stop.focus({preventScroll: true, focusVisible: true});
        return !ringed(getComputedStyle(stop).opacity === "0" ? stop.closest("label") : stop);
    });
    document.activeElement.blur();
    return [
        ...unmarked.slice(0, 3).map(stop => `no visible focus: ${stop.outerHTML.slice(0, 150)}`),
        ...stops.filter(stop => stop.tabIndex > 0).map(stop => `out of order: ${stop.outerHTML.slice(0, 150)}`),
    ];
}"""
_UNFOLD = "document.querySelectorAll('main details').forEach(details => details.open = true)"


def flaws(page):
    page.evaluate(f"() => {{ {AXE_SCRIPT}\n; {_UNFOLD}; return document.fonts.ready.then(() => null) }}")
    found = []
    for size, scheme in ((DESK, "dark"), (PHONE, "light")):
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=scheme)
        page.wait_for_function("dark => document.documentElement.matches('.dark') === dark", arg=scheme == "dark")
        found += [f"{size['width']} px, {scheme}: {flaw}" for flaw in page.evaluate(_AXE) + page.evaluate(_TOO_WIDE)]
        _photograph(page, scheme)
    page.keyboard.press("Shift")  # a browser marks the focus once a key has been used
    return found + page.evaluate(_KEYBOARD)


def _photograph(page, scheme):
    """For a person to look at, since no check says whether a page looks designed."""
    if folder := os.environ.get("AGENTPAUSE_TEST_SCREENSHOTS"):
        test = re.sub(r"\W+", "-", os.environ["PYTEST_CURRENT_TEST"].rpartition("::")[2].removesuffix(" (call)"))
        taken = len([*Path(folder).glob(f"*-{scheme}.png")])
        page.screenshot(path=Path(folder, f"{taken:03}-{test}-{scheme}.png"), full_page=True)
