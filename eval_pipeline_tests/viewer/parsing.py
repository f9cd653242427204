"""A page as a browser would take it apart."""

from html.parser import HTMLParser

_VOID = ("meta", "link", "img", "input", "br")


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.text, self._elements, self._open = "", [], []
        self.feed(html)

    def texts(self, tag):
        return [each["text"].strip() for each in self._elements if each["tag"] == tag]

    def attributes(self, name):
        return [each["attributes"][name] for each in self._elements if name in each["attributes"]]

    def handle_starttag(self, tag, attributes):
        self._elements.append({"tag": tag, "attributes": dict(attributes), "text": ""})
        if tag not in _VOID:
            self._open.append(self._elements[-1])

    def handle_endtag(self, tag):
        while tag not in _VOID and self._open and self._open.pop()["tag"] != tag:
            pass

    def handle_data(self, data):
        self.text += data
        for each in self._open:
            each["text"] += data
