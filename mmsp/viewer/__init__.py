"""Histories as web pages, for `mmsp show --html` and `mmsp view`.

A history is untrusted. `markup.tag` escapes whatever is not already markup, and a page's policy lets only the page's
own script and style sheet run, in case some text should get past that.
"""
