import re

import pytest

from affect_teleop import palette
from affect_teleop.pages.page import chart, write_page

TYPED = '<script>alert("$x^$")</script> {{ 6 * 7 }} 李'


@pytest.fixture
def page(tmp_path):
    template = tmp_path / "sample.html"
    template.write_text(
        '{% extends "base.html" %}{% import "parts.html" as parts %}'
        "{% block title %}{{ name }}{% endblock %}"
        "{% block content %}{{ parts.figure(svg, name) }}"
        '{{ parts.table(["who", "score"], [[name, missing | number]]) }}{% endblock %}'
    )
    svg = chart(lambda figure: figure.subplots().set_title(TYPED), TYPED)
    path = tmp_path / "out" / "page.html"
    write_page(path, template, name=TYPED, svg=svg, missing=float("nan"))
    return path


def test_what_users_typed_stays_text_in_headings_tables_and_charts(page):
    html = page.read_text(encoding="utf-8")
    assert "<script" not in html
    assert html.count("$x^$") == html.count("{{ 6 * 7 }} 李") == 6
    assert "<td>–</td>" in html


def test_page_is_private_and_loads_nothing(page):
    assert page.stat().st_mode & 0o777 == 0o600
    assert not re.findall(r'(?:src|href)="(?!#|data:)', page.read_text(encoding="utf-8"))


def test_the_style_sheet_takes_its_colours_from_the_palette(page):
    assert f"--accent: {palette.as_hex(palette.BLUE)};" in page.read_text(encoding="utf-8")
