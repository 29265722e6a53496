"""The template, style sheet and chart style that the HTML reports have in common."""
